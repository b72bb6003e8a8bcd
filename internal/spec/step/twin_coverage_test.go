package step_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A coverage has what the cases have done, so that a change to the drawing cannot leave a stage untested.
type coverage struct {
	mu    sync.Mutex
	seen  map[string]bool
	cases uint64
}

var drawnPart = regexp.MustCompile(`\{(\w+):|'(\w+)\(|(how: \w+)`)

func (c *coverage) note(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen[what] = true
}

func (c *coverage) noteCase(drawn twinCase) {
	c.cases++
	for _, match := range drawnPart.FindAllStringSubmatch(drawn.job, -1) {
		c.note(strings.Join(match[1:], ""))
	}
	if strings.Contains(drawn.job, emptying+"{join:") {
		c.note("an empty first input")
	}
	for name, text := range drawn.inputs {
		if strings.Contains(drawn.job, "{join: {from: {csv: "+name) && strings.Count(text, "\n") == 1 {
			c.note("an empty second input")
		}
	}
}

// noteFiles goes by the folders of a step's state, such as top-1. That of a second input has files only if it is sorted.
func (c *coverage) noteFiles(b *bench) {
	for _, path := range b.stateFiles() {
		kind, _, _ := strings.Cut(filepath.Base(filepath.Dir(path)), "-")
		c.note(kind + " on disk")
	}
}

func (c *coverage) verify(t *testing.T) {
	const wanted = "filter,check,set,select,drop,rename,dedupe,aggregate,lookup,sort,limit,explode,top,over,pivot,unpivot,flatten," +
		"how: inner,how: left,how: right,how: full,how: semi,how: anti,an empty first input,an empty second input," +
		"median,quantile,stddev,corr,list,row_number,rank,lag,lead," +
		"join on disk,second on disk,top on disk,over on disk,pivot on disk,aggregate on disk"
	for what := range strings.SplitSeq(wanted, ",") {
		if !c.seen[what] {
			t.Errorf("no case has %s", what)
		}
	}
}
