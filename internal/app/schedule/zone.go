package schedule

import (
	"fmt"
	"os"
	"strings"
	"time"
)

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("the time zone %.80q is not known; "+
			"use a name such as Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

// localZone names this process's time zone, so that a server in another one
// reads a schedule the same way. It is "Local" if the system does not tell.
func localZone() string {
	name, set := os.LookupEnv("TZ")
	name = strings.TrimPrefix(name, ":")
	switch {
	case set && name == "":
		return "UTC"
	case !set || name == "/etc/localtime":
		var err error
		name, err = os.Readlink("/etc/localtime")
		if err != nil {
			text, _ := os.ReadFile("/etc/timezone") // few systems have it
			name = strings.TrimSpace(string(text))
		}
	}
	if _, tail, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = tail
	}
	if _, err := loadZone(name); name == "" || err != nil {
		return "Local"
	}
	return name
}
