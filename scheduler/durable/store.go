package durable

import (
	"database/sql"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

// Store is a database and the dialect of SQL that it speaks. A [Node] borrows a
// connection for one short transaction at a time, and never closes the database.
type Store store.DB

// SQLite stores tasks in a database opened with modernc.org/sqlite, best through
// this package's subpackage sqlite. Several processes on one host may share it.
// A connection that has no busy timeout is given one of five seconds.
func SQLite(db *sql.DB) Store { return Store(store.SQLite(db)) }

// Postgres stores tasks in a PostgreSQL database opened with pgx's database/sql
// driver.
func Postgres(db *sql.DB) Store { return Store(store.Postgres(db)) }

// MySQL stores tasks in a MySQL or MariaDB database opened with
// github.com/go-sql-driver/mysql.
func MySQL(db *sql.DB) Store { return Store(store.MySQL(db)) }
