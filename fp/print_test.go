package fp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
)

type password string

func (password) String() string       { return "***" }
func (password) LogValue() slog.Value { return slog.StringValue("***") }

func TestPrinting(t *testing.T) {
	type user struct {
		Name string
		Age  fp.Option[int]
	}
	type link struct{ Next fp.Option[*link] }
	loop := new(link)
	loop.Next = fp.Some(loop)
	failed := fp.Err[float64](errors.New("no file"))
	for _, c := range []struct {
		format string
		value  any
		want   string
	}{
		{"%v", fp.Some(0), "Some(0)"},
		{"%q", fp.None[string](), "None"},
		{"%q", fp.Some("a b"), `Some("a b")`},
		{"%#v", fp.Some("a"), `Some("a")`},
		{"%s", fp.Some([]byte("ab")), "Some(ab)"},
		{"%v", fp.Some[any](nil), "Some(<nil>)"},
		{"%v", fp.Some(time.Second), "Some(1s)"},
		{"%v", fp.Some(password("open")), "Some(***)"},
		{"%+v", fp.Ok(user{"a", fp.Some(3)}), "Ok({Name:a Age:Some(3)})"},
		{"%q", []fp.Result[fp.Option[string]]{fp.Ok(fp.Some("a")), {}}, `[Ok(Some("a")) Ok(None)]`},
		{"%v", *loop, fmt.Sprintf("{Some(%p)}", loop)},
		{"%.2f", fp.Ok(1.0), "Ok(1.00)"},
		{"%.2f", failed, "Err(no file)"},
		{"%+v", failed, "Err(no file)"},
		{"%#v", failed, "Err(no file)"},
		{"%q", failed, `Err("no file")`},
		{"%v", []fp.Either[int, string]{fp.Left[int, string](1), fp.Right[int]("a")}, "[Left(1) Right(a)]"},
		{"%q", fp.NewEither3Arg2[int, string, bool]("a"), `Arg2("a")`},
		{"%v", []fp.Patch[int]{fp.Set(1), fp.Null[int](), {}}, "[Set(1) Null Absent]"},
	} {
		if got := fmt.Sprintf(c.format, c.value); got != c.want {
			t.Errorf("%s of %T is %s, want %s", c.format, c.value, got, c.want)
		}
	}
}

func TestLogging(t *testing.T) {
	for want, value := range map[string]any{
		`k="a b"`:                   fp.Some("a b"),
		`k=None`:                    fp.None[int](),
		`k.result=5`:                fp.Ok(fp.Some(5)),
		`k.error.message="no file"`: fp.Err[int](errors.New("no file")),
		`k.left=1`:                  fp.Left[int, string](1),
		`k.right=a`:                 fp.Right[int]("a"),
		`k.arg3=true`:               fp.NewEither3Arg3[int, string](true),
		`k=1`:                       fp.Set(1),
		`k=Null`:                    fp.Null[int](),
		`k="[Some(1) None]"`:        []fp.Option[int]{fp.Some(1), {}},
	} {
		text, asJSON := logged(value)
		encoded, _ := json.Marshal(value)
		if !strings.HasSuffix(text, " "+want+"\n") || !strings.HasSuffix(asJSON, `"k":`+string(encoded)+"}\n") {
			t.Errorf("want %s and %s, got\n%s%s", want, encoded, text, asJSON)
		}
	}
	if text, asJSON := logged(fp.Ok(fp.Some(password("open")))); strings.Contains(text+asJSON, "open") {
		t.Errorf("a secret is not masked:\n%s%s", text, asJSON)
	}
}

func logged(value any) (text, asJSON string) {
	var textLog, jsonLog strings.Builder
	slog.New(slog.NewTextHandler(&textLog, nil)).Info("", "k", value)
	slog.New(slog.NewJSONHandler(&jsonLog, nil)).Info("", "k", value)
	return textLog.String(), jsonLog.String()
}
