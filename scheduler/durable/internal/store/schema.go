package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

// Version is the schema version of this release. Version n is made by the file
// schema/<database>_<n>.sql, which never changes once it is released.
const Version = 2

// firstIncompatibleVersion is where the versions begin that this release must not use. A later
// release that only adds tables, indexes and columns with defaults takes a lower number.
const firstIncompatibleVersion = 1000

// table is the statement that tells whether a table exists. MySQL's catalogue hides the
// tables on which a user has no rights, so there the statement fails for a missing table.
func table(name string) *statement {
	return &statement{
		postgres: `SELECT COUNT(to_regclass('` + name + `'))`,
		mysql:    `SELECT COUNT(*) + 1 FROM ` + name + ` WHERE false`,
		sqlite:   `SELECT COUNT(*) FROM sqlite_master WHERE name = '` + name + `'`,
	}
}

// MySQL's errors that matter to a migration.
const (
	mysqlTableExists  = "Error 1050"
	mysqlNoSuchColumn = "Error 1054"
	mysqlColumnExists = "Error 1060"
	mysqlDenied       = "Error 1142"
	mysqlNoSuchTable  = "Error 1146"
)

// postgresDenied is PostgreSQL's error for a right that the role lacks.
const postgresDenied = "SQLSTATE 42501"

// ExplainDenial adds the remedy to an error that says that the role lacks a right.
func ExplainDenial(err error) error {
	if !mentions(err, mysqlDenied, postgresDenied) {
		return err
	}
	return fmt.Errorf("%w; the role needs a grant of SELECT, INSERT, UPDATE and DELETE on every tickwheel_* table", err)
}

func (s *Session) hasTable(name string) (bool, error) {
	count, err := queryValue[int64](s, table(name))
	if mentions(err, mysqlNoSuchTable) {
		return false, nil
	}
	return count > 0, err
}

var selectVersion = statement{sql: `SELECT COALESCE(MAX(version), 0) FROM tickwheel_schema`}

// SchemaVersion returns the highest version that is recorded, and refuses one that this release cannot use.
func (s *Session) SchemaVersion() (int, error) {
	exists, err := s.hasTable("tickwheel_schema")
	if mentions(err, mysqlDenied) { // MySQL does not tell this role whether the table exists.
		return 0, fmt.Errorf("%w; if there are no tables yet, have an administrator run tickwheel's "+
			"scheduler/durable/schema/mysql_1.sql, and then the same for version 2", err)
	}
	if !exists {
		return 0, err
	}
	version, err := queryValue[int](s, &selectVersion)
	if version >= firstIncompatibleVersion {
		err = fmt.Errorf("the database has schema version %d, newer than this release's %d: upgrade tickwheel", version, Version)
	}
	return version, err
}

var insertVersion = statement{
	sql:   `INSERT INTO tickwheel_schema (version) VALUES ($1) ON CONFLICT DO NOTHING`,
	mysql: `INSERT IGNORE INTO tickwheel_schema (version) VALUES ($1)`,
}

// RecordVersion records that the database has a schema version.
func (s *Session) RecordVersion(version int) error { return s.exec(&insertVersion, int64(version)) }

var selectAutocommit = statement{mysql: `SELECT @@autocommit`}

// CheckServer refuses a server or a connection on which tasks would not be safe.
func (s *Session) CheckServer() error {
	if s.dialect != mysql {
		return nil
	}
	autocommit, err := queryValue[int64](s, &selectAutocommit)
	if err == nil && autocommit == 0 {
		err = errors.New("the connection has autocommit=0, which would leave writes uncommitted: add autocommit=1 to the DSN")
	}
	return err
}

// These keep other nodes' migrations out. MySQL commits each DDL statement by itself, so
// its lock is the connection's, and ends with it if the node dies.
var (
	lockSchema = statement{
		postgres: `SELECT 1 FROM pg_advisory_xact_lock(8388346167911605605)`,
		mysql:    `SELECT COALESCE(GET_LOCK(CONCAT('tickwheel ', SHA1(DATABASE())), 31536000), 0)`,
		sqlite:   `SELECT 1`,
	}
	unlockSchema = statement{mysql: `DO RELEASE_LOCK(CONCAT('tickwheel ', SHA1(DATABASE())))`}
)

func (s *Session) lockSchema() error {
	locked, err := queryValue[int64](s, &lockSchema)
	if err == nil && locked == 0 { // MariaDB reports no error when max_statement_time ends the wait.
		err = errors.New("the server ended the wait for another node's migration")
	}
	return err
}

// unlockSchema works even after the session's context has ended. The connection would
// otherwise return to its pool with the lock, and every other node would wait for it.
func (s *Session) unlockSchema() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 5*time.Second)
	defer cancel()
	detached := *s
	detached.ctx = ctx
	return detached.exec(&unlockSchema)
}

// CreateTables runs the schema files that the database has not had. It changes nothing, and
// needs no right to, if an administrator has run them.
func (db DB) CreateTables(ctx context.Context, files fs.FS) error {
	return db.Transact(ctx, time.Minute, func(s *Session) (err error) {
		if err := s.lockSchema(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.unlockSchema()) }()

		if done, err := s.hasVersion2Tables(); done || err != nil {
			return err
		}
		version, err := s.SchemaVersion()
		if err != nil {
			return err
		}
		if version == 0 {
			if err := s.runFile(files, 1); err != nil {
				return fmt.Errorf("%w, and then the same for version 2", err)
			}
			if err := s.RecordVersion(1); err != nil {
				return err
			}
		}
		return s.runFile(files, 2)
	})
}

// The last table in version 2's file has this column, so that table must stay the last.
var countVersion2Column = statement{
	postgres: `SELECT COUNT(*) FROM pg_attribute WHERE attrelid = to_regclass('tickwheel_nodes') AND attname = 'live_until'`,
	mysql: `
		SELECT COUNT(*) FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'tickwheel_nodes' AND column_name = 'live_until'`,
	sqlite: `SELECT COUNT(*) FROM pragma_table_info('tickwheel_nodes') WHERE name = 'live_until'`,
}

func (s *Session) hasVersion2Tables() (bool, error) {
	count, err := queryValue[int64](s, &countVersion2Column)
	return count > 0, err
}

func (s *Session) runFile(files fs.FS, version int) error {
	name := fmt.Sprintf("schema/%s_%d.sql", s.dialect.name, version)
	script, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";") {
		if strings.HasSuffix(text, "\nBEGIN") || strings.HasSuffix(text, "\nCOMMIT") {
			continue // These are for an administrator. The session is in a transaction already.
		}
		// On MySQL, a node that died half-way through the file has left its statements done.
		// The check for a second run then fails, and the rename finds its target or no source.
		err := s.execText(text)
		if err != nil && !mentions(err, mysqlTableExists, mysqlColumnExists, mysqlNoSuchTable, mysqlNoSuchColumn) {
			return fmt.Errorf("migrate to schema version %d: %w; if this role may not change tables, "+
				"have an administrator run tickwheel's scheduler/durable/%s", version, err, name)
		}
	}
	return nil
}
