package codec_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
)

type (
	selfTagging interface{ selfTagged() }
	selfTagged  struct {
		_ struct{} `bin:"discriminator=global:own"`
	}
)

func (selfTagged) selfTagged() {}

func TestADiscriminatorIsNotWrittenTwice(t *testing.T) {
	err := codec.RegisterVariant[selfTagging, selfTagged](codec.NewDiscriminator("global", "own"))
	if err == nil || !strings.Contains(err.Error(), "written twice") {
		t.Errorf("got %v", err)
	}
}
