package location

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var defaultPorts = map[string]string{"postgres": "5432", "postgresql": "5432", "mysql": "3306"}

// choosingKeys are the parameters of a URL that may lead to other tables.
var choosingKeys = []string{"host", "port", "dbname", "database", "service", "options", "search_path"}

// A server is a database that is reached by a URL.
type server struct{ identity, name string }

func parseServer(address string) (*Location, error) {
	scheme, _, _ := strings.Cut(address, "://")
	invalid := fmt.Errorf("the URL is not valid; write it as %s://user:password@host:%s/name, "+
		"with characters such as @, / and # in the password percent-encoded", scheme, defaultPorts[scheme])
	u, err := url.Parse(address)
	// An @ after the host shows that a part of the password has been taken for something else.
	if err != nil || strings.Contains(u.EscapedPath()+u.EscapedFragment(), "@") {
		return nil, invalid
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil || strings.Contains(u.RawQuery, "@") && u.Path == "" && u.Host != "" {
		return nil, invalid
	}
	_, isSecret := u.User.Password()
	choosing := url.Values{}
	for key, values := range query {
		if strings.Contains(strings.ToLower(key), "password") && key != "allowCleartextPasswords" {
			isSecret = true
			query.Del(key)
		} else if slices.Contains(choosingKeys, key) {
			choosing[key] = values
		}
	}
	l := &Location{Address: address, Shown: address, Format: SQL}
	l.server = &server{name: strings.TrimPrefix(u.Path, "/")}
	l.server.identity = fmt.Sprintf("%s://%s:%s/%s?%s", strings.Replace(scheme, "postgresql", "postgres", 1),
		strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[scheme]),
		cmp.Or(l.server.name, u.User.Username()), choosing.Encode())
	if isSecret {
		if u.User != nil {
			u.User = url.User(u.User.Username())
		}
		u.RawQuery, u.Fragment = query.Encode(), ""
		l.Shown = u.String()
	}
	return l, nil
}

// Brief is a short name for messages: that of a file, or the host and the name of a database.
func (l *Location) Brief() string {
	if l.Address == Stdio {
		return "standard input"
	}
	if l.server == nil {
		return l.Shown
	}
	brief, _, _ := strings.Cut(l.Shown, "?")
	return brief
}

// Title is the name of a database on a server, and otherwise [Location.Stem].
func (l *Location) Title() string {
	if l.server != nil {
		return l.server.name
	}
	return l.Stem()
}
