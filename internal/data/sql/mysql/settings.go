package mysql

import (
	"fmt"
	"strings"
)

const (
	strictMode = "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"
	// writeMode keeps an id of 0 from becoming the next one.
	writeMode = "'" + strictMode + ",NO_AUTO_VALUE_ON_ZERO'"
	// readMode keeps what " and || mean on the server for which a user has written a statement.
	readMode = "CONCAT_WS(',', '" + strictMode + "', " +
		"IF(FIND_IN_SET('ANSI_QUOTES', @@sql_mode), 'ANSI_QUOTES', NULL), " +
		"IF(FIND_IN_SET('PIPES_AS_CONCAT', @@sql_mode), 'PIPES_AS_CONCAT', NULL))"

	secondsOfADay = "86400"
)

// settings are the variables of a session, besides sql_mode, on which a result could depend.
var settings = []struct{ name, value string }{
	{"character_set_client", "utf8mb4"},
	{"character_set_results", "utf8mb4"},
	{"collation_connection", "utf8mb4_general_ci"},
	{"time_zone", "'+00:00'"},
	{"completion_type", "NO_CHAIN"},
	{"foreign_key_checks", "1"},
	{"unique_checks", "1"},
	{"sql_auto_is_null", "0"},
	{"sql_safe_updates", "0"},
	{"sql_select_limit", "18446744073709551615"},
	{"sql_quote_show_create", "1"},
	// A value that has been changed may show only in a note.
	{"sql_notes", "1"},
	{"max_error_count", "65535"},
	// ORDER BY looks no further into a text than this, which covers any that an index can hold.
	{"max_sort_length", "8192"},
	// A job may be slow to take its rows, or to bring more.
	{"net_write_timeout", secondsOfADay},
	{"wait_timeout", secondsOfADay},
}

// override returns the statement that notes a session's settings in variables of its own, and replaces them.
func override(mode string) string {
	notes := []string{"@millrace_sql_mode = @@sql_mode"}
	changes := []string{"sql_mode = " + mode}
	for _, s := range settings {
		notes = append(notes, fmt.Sprintf("@millrace_%s = @@%[1]s", s.name))
		changes = append(changes, s.name+" = "+s.value)
	}
	return "SET " + strings.Join(append(notes, changes...), ", ")
}

// restore returns the statement that undoes that of [override].
func restore() string {
	changes := []string{"sql_mode = @millrace_sql_mode"}
	for _, s := range settings {
		changes = append(changes, fmt.Sprintf("%s = @millrace_%[1]s", s.name))
	}
	return "SET " + strings.Join(changes, ", ")
}
