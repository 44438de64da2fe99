package store

import (
	"fmt"
	"slices"
	"strings"
)

// A dialect is how a database's transactions and errors differ from the others'.
type dialect struct {
	name string // as in the names of the schema files

	// begin starts a READ COMMITTED transaction. The server must end it after so many idle
	// seconds, or a frozen node would hold its row locks for ever.
	begin func(s *Session, idleSeconds int) error

	// conflict is part of the error after which a transaction is tried again.
	conflict string

	// maxRows is the most rows that one statement writes.
	maxRows int
}

var (
	postgres = &dialect{name: "postgres", begin: beginPostgres, conflict: "SQLSTATE 40P01", maxRows: 1000}
	mysql    = &dialect{name: "mysql", begin: beginMySQL, conflict: "Error 1213", maxRows: 250}

	// SQLite's driver binds arguments in quadratic time, so its statements are short.
	sqlite = &dialect{name: "sqlite", begin: beginSQLite, conflict: "database is locked", maxRows: 32}
)

// A queue's statistics are always stale, and lead the planner to sort a whole backlog for
// each batch. Every query in a transaction has an index to walk.
func beginPostgres(s *Session, idleSeconds int) error {
	return s.execText(fmt.Sprintf(`
		BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '%ds';
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`, idleSeconds))
}

func beginMySQL(s *Session, idleSeconds int) error {
	return s.execText(
		fmt.Sprintf(`SET @tickwheel_wait = @@wait_timeout, SESSION wait_timeout = %d`, idleSeconds),
		`SET TRANSACTION ISOLATION LEVEL READ COMMITTED`,
		`START TRANSACTION`)
}

// restoreSettings undoes what begin did to the connection.
var restoreSettings = statement{mysql: `SET SESSION wait_timeout = @tickwheel_wait`}

// SQLite's lock is not fair between processes, so losing it counts as a failure only once
// nobody has committed meanwhile.
func beginSQLite(s *Session, _ int) error {
	for seen := int64(-1); ; {
		err := s.execText(`BEGIN IMMEDIATE`)
		if !mentions(err, s.dialect.conflict) {
			return err
		}
		version, versionErr := queryValue[int64](s, &dataVersion)
		if versionErr != nil || version == seen {
			return err
		}
		seen = version
	}
}

// dataVersion changes when another connection commits.
var dataVersion = statement{sqlite: `PRAGMA data_version`}

var busyTimeout = statement{sqlite: `PRAGMA busy_timeout`}

// ensureBusyTimeout makes a connection wait for SQLite's lock. By default it would fail
// whenever the node's background work happened to hold it.
func (s *Session) ensureBusyTimeout() error {
	if millis, err := queryValue[int64](s, &busyTimeout); err != nil || millis > 0 {
		return err
	}
	return s.execText(`PRAGMA busy_timeout = 5000`)
}

// mentions goes by an error's text because this package imports no driver.
func mentions(err error, parts ...string) bool {
	return err != nil && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Error(), part) })
}
