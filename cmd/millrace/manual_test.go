package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

const cloneRoot = "../.."

// A manualPage is a Markdown file.
type manualPage struct {
	name   string // from the repository's root
	prose  string // all but the snippets
	blocks []snippet
}

// A snippet is a fenced block.
type snippet struct {
	page           string
	line           int // of its first line
	language, text string
	saveAs         string // the name in a "Save this as `name`:" before it
}

func (s snippet) String() string { return fmt.Sprintf("%s:%d", s.page, s.line) }

var saveAs = regexp.MustCompile("Save this as `([^`]+)`:\\s*$")

func readPage(t *testing.T, name string) manualPage {
	data, err := os.ReadFile(filepath.Join(cloneRoot, name))
	check.OK(t, err)
	page := manualPage{name: name}
	var open *snippet
	for i, line := range slices.Collect(strings.Lines(strings.ReplaceAll(string(data), "\r\n", "\n"))) {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &snippet{page: name, line: i + 2, language: language}
			if match := saveAs.FindStringSubmatch(page.prose); match != nil {
				open.saveAs = match[1]
			}
		case fence:
			page.blocks, open = append(page.blocks, *open), nil
			page.prose += "…\n"
		case open != nil:
			open.text += line
		default:
			page.prose += line
		}
	}
	return page
}

func readManual(t *testing.T) (pages []manualPage) {
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/recipes/*.md", "bench/README.md", "examples/README.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(filepath.Join(cloneRoot, pattern))
		if len(paths) == 0 {
			t.Fatalf("found no %s", pattern)
		}
		for _, path := range paths {
			name, _ := filepath.Rel(cloneRoot, path)
			pages = append(pages, readPage(t, filepath.ToSlash(name)))
		}
	}
	return pages
}

func (p manualPage) in(language string) []snippet {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(s snippet) bool { return s.language != language })
}

var (
	markdownLink    = regexp.MustCompile(`\]\(([^):]+)\)`) // without a scheme
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
	codeSpan        = regexp.MustCompile("`[^`]*`")
)

func (p manualPage) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(markdownHeading.FindAllStringSubmatch(p.prose, -1), func(heading []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

func TestManualLinks(t *testing.T) {
	pages, inREADME := readManual(t), map[string]bool{}
	for _, page := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(page.prose, ""), -1) {
			path, anchor, _ := strings.Cut(link[1], "#")
			target := page.name
			if path != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(page.name), path))
			}
			if _, err := os.Stat(filepath.Join(cloneRoot, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.name, link[1])
			} else if anchor != "" && !readPage(t, target).hasAnchor(anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page.name, link[1])
			}
			inREADME[target] = inREADME[target] || page.name == "README.md"
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page.name, "docs/") && !inREADME[page.name] {
			t.Errorf("the README has no link to %s", page.name)
		}
	}
}

// wholeFile puts a part of a workflow file into what it needs around it.
func wholeFile(part string) string {
	const inputs, step = "inputs: { file: { type: string }, log: { type: string } }\n", "steps:\n- id: s\n  type: stream\n  config:\n"
	indented := "    " + strings.ReplaceAll(part, "\n", "\n    ")
	switch {
	case strings.HasPrefix(part, "- id:"):
		return inputs + "steps:\n" + indented
	case strings.HasPrefix(part, "- "):
		return step + "    from: { csv: in.csv }\n    to: { jsonl: out.jsonl }\n    stages:\n" + indented
	case strings.HasPrefix(part, "from:"):
		return step + indented
	}
	return part
}

var settingsKey = regexp.MustCompile(`^(mcp_servers|vars|smtp|notify|server_url):`)

func TestManualYAML(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var files, settings []string
	for _, page := range readManual(t) {
		for _, s := range page.in("yaml") {
			name := fmt.Sprintf("%s-%d.yaml", strings.ReplaceAll(s.page, "/", "-"), s.line)
			check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(wholeFile(s.text)), 0o666))
			if settingsKey.MatchString(s.text) {
				settings = append(settings, name)
			} else {
				files = append(files, name)
			}
		}
	}
	millrace(t, dir, append([]string{"validate"}, files...)...)
	for _, name := range settings {
		millrace(t, dir, "validate", files[0], "--settings", name)
	}
}
