package fault

import (
	"slices"
	"testing"
)

func TestOptionsAreWordedAndTextIsNot(t *testing.T) {
	inner := Messagef("set %s for %q", Set("skip_rows", 2), "skip_rows: 2 %s")
	shout := Wording(func(o Option) string { return "<" + o.Key + "=" + o.Value + ">" })
	for want, wording := range map[string]Wording{
		`no header; set skip_rows: 2 for "skip_rows: 2 %s", or check delimiter`:     nil,
		`no header; set <skip_rows=2> for "skip_rows: 2 %s", or check <delimiter=>`: shout,
	} {
		err := wording.Errorf(Invalid, "no header", "%s, or check %s", inner, Key("delimiter"))
		if err.Error() != want || err.Kind != Invalid {
			t.Errorf("got %q of kind %d, want %q", err, err.Kind, want)
		}
		if !slices.Equal(err.Options, []Option{{Key: "skip_rows", Value: "2"}, {Key: "delimiter"}}) {
			t.Errorf("the options are %v", err.Options)
		}
	}
}
