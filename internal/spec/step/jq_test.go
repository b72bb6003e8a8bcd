package step_test

import "testing"

func TestJQResultsHaveALimit(t *testing.T) {
	for name, program := range map[string]string{
		"many results":    `{text: ("x" * 1000000)} | repeat(.)`,
		"one vast result": `reduce range(60) as $i ("x" * 1000000; {a: ., b: .})`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{"in.csv": lines("n|1|2|3")})
			b.mustRun(`from: {csv: in.csv}, stages: [{jq: 'if .n == 2 then ` + program + ` else . end'}],
				to: {csv: out}, on_bad_row: {to: {jsonl: bad}}`)
			wantText(t, b.read("out"), lines("n|1|3"))
			wantParts(t, b.read("bad"), "limit of 64 MiB")
		})
	}
}
