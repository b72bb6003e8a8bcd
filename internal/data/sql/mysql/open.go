package mysql

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/policy"
)

var errBadURL = errors.New("the database's URL is not valid; write it as mysql://user:password@host:3306/name, " +
	"with characters such as @, / and # in the password percent-encoded")

var errBadTLS = errors.New("tls in the database's URL must be true, skip-verify, preferred or false")

const connectTimeout = 10 * time.Second

// Open opens a mysql:// URL, which can name no file. No error repeats a password.
func Open(address string) (*sql.DB, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, policy.Permanent(errBadTLS)
	}
	return sql.OpenDB(connector), nil
}

func parseURL(address string) (*driver.Config, error) {
	parsed, err := url.Parse(address)
	// An @ after the host shows that a part of the password has been taken for something else.
	if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, errBadURL
	}
	parameters, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, errBadURL
	}
	config := driver.NewConfig()
	config.User = parsed.User.Username()
	config.Passwd, _ = parsed.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "3306"))
	config.DBName = strings.TrimPrefix(parsed.Path, "/")
	config.TLSConfig, config.Timeout, config.Logger = "preferred", connectTimeout, new(driver.NopLogger)
	config.MaxAllowedPacket = 0   // the server's
	config.ClientFoundRows = true // an UPDATE counts the rows that it finds, as in other databases
	for key := range parameters {
		err := setParameter(config, key, parameters.Get(key))
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

// setParameter knows only those of the driver's parameters that neither read a file nor change a value.
func setParameter(config *driver.Config, key, value string) (err error) {
	switch key {
	case "tls":
		config.TLSConfig = value
	case "timeout":
		config.Timeout, err = time.ParseDuration(value)
	case "readTimeout":
		config.ReadTimeout, err = time.ParseDuration(value)
	case "writeTimeout":
		config.WriteTimeout, err = time.ParseDuration(value)
	case "allowCleartextPasswords":
		config.AllowCleartextPasswords, err = strconv.ParseBool(value)
	case "charset", "collation", "loc", "parseTime": // usual in a URL that other programs share, and of no effect here
	default:
		return fmt.Errorf("the database's URL has the parameter %q; "+
			"it may have tls, timeout, readTimeout, writeTimeout and allowCleartextPasswords", key)
	}
	if err != nil {
		return fmt.Errorf("%s in the database's URL is not valid; write a timeout as 30s, and a switch as true", key)
	}
	return nil
}
