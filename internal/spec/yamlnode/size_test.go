package yamlnode

import "testing"

func TestSize(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "10B": 10, "1k": 1024, "1,000": 1000, "1.5GB": 1610612736, "1tb": 1099511627776,
		"64MB": 67108864, "64mb": 67108864, "64MiB": 67108864, "64 M": 67108864, "64Mi": 67108864,
		"0": 0, "-1MB": 0, "MB": 0, "lots": 0, "64 bits": 0, "9EB": 0,
	} {
		var problems Problems
		got := problems.Size(FromValue(text, Pos{}), "memory")
		if got != want || (problems.Err() != nil) != (want == 0) {
			t.Errorf("%s: got %d, %v; want %d", text, got, problems.Err(), want)
		}
	}
}
