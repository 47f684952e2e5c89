package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// drainTime is how long, after the group has ended, a pipe is waited on. Only a process that left the
// group can still hold it open.
const drainTime = time.Second

// streams are the pipes to one program. They are made here because os/exec would wait for every process
// that inherits them.
type streams struct {
	childEnds, ownEnds []*os.File
	copying            errgroup.Group
	ended              atomic.Bool
}

// connect gives cmd its input and outputs. It calls stop if a writer fails.
func connect(cmd *exec.Cmd, spec Spec, stop func(error)) (*streams, error) {
	s := &streams{}
	var inErr, outErr, errErr error
	cmd.Stdin, inErr = s.input(spec.Stdin)
	cmd.Stdout, outErr = s.output(spec.Stdout, stop)
	if cmd.Stderr = cmd.Stdout; !spec.MergeStderr {
		cmd.Stderr, errErr = s.output(spec.Stderr, stop)
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.releaseChildEnds()
		_ = s.finish()
		return nil, err
	}
	return s, nil
}

func (s *streams) input(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	child, own, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.ownEnds = append(s.childEnds, child), append(s.ownEnds, own)
	go func() {
		_, _ = io.Copy(own, from) // A program need not read its input.
		_ = own.Close()
	}()
	return child, nil
}

func (s *streams) output(to io.Writer, stop func(error)) (io.Writer, error) {
	if to == nil {
		return nil, nil
	}
	own, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.ownEnds = append(s.childEnds, child), append(s.ownEnds, own)
	s.copying.Go(func() error {
		err := s.copy(to, own)
		if err != nil {
			stop(err)
			_ = own.Close() // Otherwise the program would block on a full pipe instead of stopping.
		}
		return err
	})
	return child, nil
}

// copy returns only the writer's errors. Time spent writing does not count against drainTime, so a slow
// writer loses nothing.
func (s *streams) copy(to io.Writer, pipe *os.File) error {
	buffer := make([]byte, 32<<10)
	patience := drainTime
	for {
		draining, began := s.ended.Load(), time.Now()
		if draining {
			_ = pipe.SetReadDeadline(began.Add(patience))
		}
		n, readErr := pipe.Read(buffer)
		if draining {
			patience -= max(time.Since(began), time.Millisecond)
		}
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil //nolint:nilerr // The end of the pipe and the end of patience both end the output.
		}
	}
}

func (s *streams) releaseChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

// finish waits for the output that is left, and closes the pipes.
func (s *streams) finish() error {
	s.ended.Store(true)
	for _, end := range s.ownEnds {
		_ = end.SetReadDeadline(time.Now().Add(drainTime))
	}
	err := s.copying.Wait()
	for _, end := range s.ownEnds {
		_ = end.Close()
	}
	return err
}
