package shell

import (
	"context"
	"io"
)

// A Transcript returns the writers that get what one command prints, as it comes. They must not fail.
type Transcript func() (stdout, stderr io.WriteCloser)

type transcriptKey struct{}

// WithTranscript returns a context whose commands copy their output to a transcript.
func WithTranscript(ctx context.Context, t Transcript) context.Context {
	return context.WithValue(ctx, transcriptKey{}, t)
}

// transcribed returns the two outputs of a command, of which all that is read goes to the context's transcript too.
func transcribed(ctx context.Context, stdout, stderr io.Reader) (_, _ io.Reader, done func()) {
	open, ok := ctx.Value(transcriptKey{}).(Transcript)
	if !ok {
		return stdout, stderr, func() {}
	}
	stdoutCopy, stderrCopy := open()
	return io.TeeReader(stdout, stdoutCopy), io.TeeReader(stderr, stderrCopy), func() {
		stdoutCopy.Close()
		stderrCopy.Close()
	}
}
