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
	mysqlColumnExists = "Error 1060"
	mysqlDenied       = "Error 1142"
	mysqlNoSuchTable  = "Error 1146"
)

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
	if exists, err := s.hasTable("tickwheel_schema"); !exists {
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
		postgres: `SELECT pg_advisory_xact_lock(8388346167911605605)`,
		mysql:    `DO GET_LOCK(CONCAT('tickwheel ', SHA1(DATABASE())), 31536000)`,
	}
	unlockSchema = statement{mysql: `DO RELEASE_LOCK(CONCAT('tickwheel ', SHA1(DATABASE())))`}
)

// CreateTables runs the schema files that the database has not had. It changes nothing, and
// needs no right to, if an administrator has run them.
func (db DB) CreateTables(ctx context.Context, files fs.FS) error {
	return db.Transact(ctx, time.Minute, func(s *Session) (err error) {
		if err := s.exec(&lockSchema); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.exec(&unlockSchema)) }()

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

// The last statement of version 2's file creates this column.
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
		// On MySQL, a node that died half-way through the file has left its statements done.
		// The rename then finds either its target, or no source.
		err := s.execText(text)
		if err != nil && !mentions(err, mysqlTableExists, mysqlColumnExists, mysqlNoSuchTable) {
			return fmt.Errorf("migrate to schema version %d: %w; if this role may not change tables, "+
				"have an administrator run tickwheel's scheduler/durable/%s", version, err, name)
		}
	}
	return nil
}
