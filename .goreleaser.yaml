# `goreleaser release --snapshot --clean` builds the archives in dist/, and publishes nothing.
version: 2
project_name: baton

before:
  hooks:
    - .ci/licences .ci/tools/THIRD-PARTY.txt

builds:
  - &build
    id: each-system
    targets: [linux_amd64, darwin_arm64, windows_amd64]
    main: ./cmd/baton
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X github.com/baton/baton/cmd/internal/cli.releaseVersion=v{{ .Version }}
      - -X github.com/baton/baton/cmd/internal/cli.releaseCommit={{ .FullCommit }}
  # These compile the same files again, so .ci/run leaves them out.
  - <<: *build
    id: other-processors
    targets: [linux_arm64, darwin_amd64]
    skip: '{{ isEnvSet "BATON_ONE_BUILD_EACH" }}'

archives:
  # With no version in its name, the latest release has an address that stays the same.
  - name_template: "baton_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs
      - { src: .ci/tools/THIRD-PARTY.txt, strip_parent: true }

checksum:
  name_template: checksums.txt
