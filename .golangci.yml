version: "2"

linters:
  default: standard
  enable: [bodyclose, containedctx, depguard, errorlint, forbidigo, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      # Tests mistype these on purpose, to see the suggestion.
      ignore-rules: [reveiwer, sytem]
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|log\.Print.*|print|println|os\.Std(out|err))$
          msg: libraries emit events and never print
        - pattern: \.stateLock\b
          msg: only Run.locked takes the run's lock
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the rules take the time as an argument
    depguard:
      rules:
        runtime:
          files: ["${base-path}/runtime/**", "!$test"]
          deny:
            - { pkg: github.com/baton/baton/bindings, desc: the runtime knows no globals }
            - { pkg: github.com/baton/baton/workflows, desc: the runtime knows no workflows }
        rules:
          files: ["${base-path}/runtime/internal/{core,batch,reuse,tree,sched,replay}/**", "${base-path}/runtime/fold/**", "${base-path}/bindings/internal/promptcache/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baton/baton/runtime/internal/batch
            - github.com/baton/baton/runtime/internal/replay
            - github.com/baton/baton/runtime/internal/reuse
            - github.com/baton/baton/runtime/internal/tree
          deny:
            - { pkg: os, desc: the rules do no I/O }
            - { pkg: syscall, desc: the rules do no I/O }
            - { pkg: net, desc: the rules do no I/O }
            - { pkg: sync, desc: the runner holds the lock around the rules }
            - { pkg: context, desc: the rules never wait }
            - { pkg: github.com/baton/baton/runtime/internal, desc: the rules import no package that does I/O }
        bindings:
          files: ["${base-path}/bindings/**", "!$test"]
          deny:
            - { pkg: github.com/baton/baton/runtime$, desc: bindings see only the packages under runtime }
        engine:
          files: [$all, "!${base-path}/runtime/internal/vm/**"]
          deny:
            - { pkg: github.com/dop251/goja, desc: only the vm package knows the JavaScript engine }
        temporal:
          files: [$all, "!${base-path}/cmd/baton-temporal/**", "!${base-path}/cmd/internal/remote/**"]
          deny:
            - { pkg: go.temporal.io, desc: the plain binary must not link Temporal }
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: "^(cmd|examples)/|_test\\.go$", linters: [forbidigo] }
      # These implement core.Input, which unparam does not see from inside the package.
      - { path: ^runtime/internal/core/, linters: [unparam], text: \.apply - result 0 }
      - { path-except: "^runtime/internal/(core|batch|reuse|tree|sched|replay)/|/promptcache/", linters: [forbidigo], text: take the time as an argument }

formatters:
  enable: [gofmt]
