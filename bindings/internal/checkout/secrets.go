package checkout

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// gainedSecret reports whether a file has more secrets than the commits that it comes from.
func (c *Checkout) gainedSecret(ctx context.Context, name string) bool {
	count := c.secretsInFile(filepath.Join(c.root, name))
	return count > 0 && count > c.secretsAt(ctx, "HEAD", name)+c.secretsAt(ctx, c.MergeHead(), name)
}

func (c *Checkout) secretsInFile(file string) (count int) {
	secrets := c.repository.secrets
	if target, err := os.Readlink(file); err == nil {
		return secrets.Count([]byte(target))
	}
	info, err := os.Lstat(file)
	if secrets == nil || err != nil || !info.Mode().IsRegular() {
		return 0
	}
	opened, err := os.Open(file)
	if err != nil {
		return 0 // Git cannot read it either.
	}
	defer opened.Close()
	// The pieces overlap, so that a secret across two of them is found, once.
	const piece = 4 << 20
	buffer := make([]byte, min(info.Size(), int64(piece+secrets.Reach())))
	for offset := int64(0); ; offset += piece {
		size, _ := io.ReadFull(io.NewSectionReader(opened, offset, int64(len(buffer))), buffer)
		count += secrets.Count(buffer[:size])
		if size < len(buffer) || offset+int64(size) >= info.Size() {
			return count
		}
		count -= secrets.Count(buffer[piece:size])
	}
}

// secretsAt counts those in a file of a commit. Either may be missing.
func (c *Checkout) secretsAt(ctx context.Context, commit, name string) int {
	if commit == "" {
		return 0
	}
	content, _ := c.own.Pipe(ctx, nil, "cat-file", "--filters", commit+":"+name)
	return c.repository.secrets.Count(content)
}

func (c *Checkout) withheldOnDisk() []string {
	return slices.DeleteFunc(c.remembered().Withheld, func(name string) bool { return !exists(c.root, name) })
}

// Vet checks the commits that commands have made in the checkout, and returns its HEAD. If one adds a secret, it
// takes them off the checkout's own branch and leaves their changes in the files.
func (c *Checkout) Vet(ctx context.Context, branch string) (head string, err error) {
	last := c.remembered()
	head = c.Head(ctx)
	if head == "" || head == last.Vetted {
		return head, nil
	}
	current, _ := c.own.Run(ctx, "branch", "--show-current") // It is empty on no branch.
	leaks, err := c.addsSecret(ctx, last.Vetted, head, current)
	if err != nil {
		return "", err
	} else if !leaks {
		last.Vetted = head
		return head, c.writeMemory(last)
	}
	if current != branch {
		if err := c.Detach(ctx); err != nil {
			return "", err
		}
	}
	c.unwatch()
	return last.Vetted, c.own.Do(ctx, []string{"reset", "--quiet", last.Vetted})
}

// addsSecret reports whether a commit up to head, which no branch but the current one has, puts a secret in a file
// or a message.
func (c *Checkout) addsSecret(ctx context.Context, since, head, current string) (bool, error) {
	secrets := c.repository.secrets
	if secrets == nil || since == "" {
		return false, nil
	}
	commits, err := c.own.Run(ctx, "rev-list", head, "--not", since, "--remotes", "--exclude="+current, "--branches")
	if err != nil {
		return false, err
	}
	for _, commit := range strings.Fields(commits) {
		// For a merge, -c shows only the lines that no parent has.
		shown, err := c.own.Pipe(ctx, nil, "diff-tree", "-c", "--patch", "--text", "--unified=0", "--root", "--always", "--format=%B", commit)
		if err != nil {
			return false, fmt.Errorf("cannot check a commit for secrets: %w", err)
		}
		message, patch, _ := bytes.Cut(shown, []byte("\ndiff --"))
		sides := map[byte][]byte{}
		for line := range bytes.Lines(patch) {
			sides[line[0]] = append(sides[line[0]], line[1:]...)
		}
		if secrets.Holds(message) || secrets.Count(sides['+']) > secrets.Count(sides['-']) {
			return true, nil
		}
	}
	return false, nil
}
