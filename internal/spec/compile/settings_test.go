package compile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestMailSendGivesWayToThoseWhoHadTheName(t *testing.T) {
	own := check.Must(New(Config{Actions: []action.Action{{Name: "mail.send", Description: "Mine."}}}))
	if got := check.Must(own.Find("mail.send")); got.Description != "Mine." {
		t.Errorf("a program's own action was replaced by %q", got.Description)
	}
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check.OK(t, os.WriteFile(path, []byte("mcp_servers: { mail: { command: ./absent } }"), 0o600))
	served := check.Must(New(Config{Settings: path}))
	defer served.Close()
	if got := check.Must(served.Find("mail.send")); got.Param("attachments") != nil {
		t.Error("the tool of a server was replaced")
	}
}
