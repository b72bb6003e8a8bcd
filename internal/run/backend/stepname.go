package backend

import (
	"regexp"
	"strings"
)

// StepName gives all iterations of a loop one name, such as load.iter_N, which
// keeps the number of a metric's series bounded.
func StepName(id string) string {
	const mark = ".iter_"
	if !strings.Contains(id, mark) {
		return id
	}
	parts := strings.Split(id, mark)
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimLeft(parts[i], "0123456789")
	}
	return strings.Join(parts, mark+"N")
}

var loopNumber = regexp.MustCompile(`\.iter_\d+\b`)

// OwnStepName leaves out the numbers that tell the turns of a loop apart.
func OwnStepName(id string) string { return loopNumber.ReplaceAllString(id, "") }
