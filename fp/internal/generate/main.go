// Generate writes either3.go to either5.go of package fp into the current directory.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

//go:embed either.tmpl
var source string

var sizes = []size{3, 4, 5}

// size is a number of arms. Its methods serve the template.
type size int

func (n size) file() string { return fmt.Sprintf("either%d.go", n) }

// Arms numbers the arms from 1.
func (n size) Arms() (arms []int) {
	for i := range int(n) {
		arms = append(arms, i+1)
	}
	return arms
}

// List repeats pattern for each arm, with its number in place of #.
func (n size) List(pattern string) string {
	var parts []string
	for _, arm := range n.Arms() {
		parts = append(parts, strings.ReplaceAll(pattern, "#", fmt.Sprint(arm)))
	}
	return strings.Join(parts, ", ")
}

// Mapped lists the type parameters with U in place of one arm's.
func (n size) Mapped(arm int) string {
	return strings.Replace(n.List("T#"), fmt.Sprint("T", arm), "U", 1)
}

func (n size) render() ([]byte, error) {
	t, err := template.New("").Funcs(template.FuncMap{"tag": func(arm int) int { return arm - 1 }}).Parse(source)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := t.Execute(&out, n); err != nil {
		return nil, err
	}
	return format.Source(out.Bytes())
}

func main() {
	for _, n := range sizes {
		code, err := n.render()
		if err == nil {
			err = os.WriteFile(n.file(), code, 0o666)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
