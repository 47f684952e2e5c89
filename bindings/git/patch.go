package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/runtime/lazy"
)

// maxPatch is the size in bytes of the largest patch, as of a command's output.
const maxPatch = 10 << 20

var errLargePatch = fmt.Errorf("the diff is larger than the limit of %d MB; if generated files are in it, add them to .gitignore", maxPatch>>20)

// Patch returns the difference between two commits or trees, for a person to read. It only names a binary file.
func (g Git) Patch(ctx context.Context, from, to string) (string, error) {
	return g.patch(ctx, from, to)
}

func (g Git) patch(ctx context.Context, arguments ...string) (string, error) {
	// Plumbing is not changed by the user's settings for prefixes, colour or an external program.
	patch, err := g.Pipe(ctx, nil, append([]string{"diff-tree", "--patch", "--find-renames"}, arguments...)...)
	if len(patch) > maxPatch {
		return "", errLargePatch
	}
	return string(patch), err
}

// WholePatch is [Git.Patch] for git apply. It is valid UTF-8, so no byte is lost in JSON or in a script: a file in
// another encoding is given as a binary one is.
func (g Git) WholePatch(ctx context.Context, from, to string) (string, error) {
	patch, err := g.textPatch(ctx, from, to)
	if err == nil && !utf8.ValidString(patch) {
		// What is left is in the name of a file.
		return g.Set("core.quotePath=true").textPatch(ctx, from, to)
	}
	return patch, err
}

const sectionStart = "\ndiff --git "

func (g Git) textPatch(ctx context.Context, from, to string) (string, error) {
	patch, err := g.patch(ctx, "--binary", from, to)
	if err != nil {
		return "", err
	}
	sections := strings.Split(patch, sectionStart)
	for i, section := range sections {
		if utf8.ValidString(section) && !strings.Contains(section, "\x00") {
			continue
		}
		if sections[i], err = g.binarySection(ctx, section); err != nil {
			return "", err
		}
		if i == len(sections)-1 {
			sections[i] += "\n"
		}
	}
	if patch = strings.Join(sections, sectionStart); len(patch) > maxPatch {
		return "", errLargePatch
	}
	return patch, nil
}

var indexLine = lazy.Regexp(`(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)( \d+)?$`)

// binarySection rewrites the hunks of one file as its whole content, after and before. Like a section that is cut
// from the middle of a patch, the result lacks its last line break.
func (g Git) binarySection(ctx context.Context, section string) (string, error) {
	line := indexLine().FindStringSubmatch(section)
	if line == nil {
		return section, nil
	}
	var ids, literals [2]string
	for side, short := range line[1:3] {
		var content []byte
		if strings.Trim(short, "0") != "" {
			var err error
			ids[side] = g.Resolve(ctx, short+"^{blob}")
			if content, err = g.Pipe(ctx, nil, "cat-file", "blob", ids[side]); err != nil {
				return "", err
			}
		}
		literals[side] = literal(content)
	}
	for side, id := range ids {
		if id == "" {
			ids[side] = strings.Repeat("0", len(ids[1-side]))
		}
	}
	header, _, _ := strings.Cut(section, "\n"+line[0])
	return fmt.Sprintf("%s\nindex %s..%s%s\nGIT binary patch\n%s\n%s", header, ids[0], ids[1], line[3], literals[1], literals[0]), nil
}

// literal encodes a file as a hunk of a binary patch: deflated, in lines of base 85 that each start with their length.
func literal(content []byte) string {
	const (
		digits  = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	)
	var deflated bytes.Buffer
	writer := zlib.NewWriter(&deflated)
	_, _ = writer.Write(content) // A buffer takes all.
	_ = writer.Close()
	hunk := fmt.Appendf(nil, "literal %d\n", len(content))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		hunk = append(hunk, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			value := binary.BigEndian.Uint32(padded[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				hunk = append(hunk, digits[value/place%85])
			}
		}
		hunk = append(hunk, '\n')
	}
	return string(hunk)
}
