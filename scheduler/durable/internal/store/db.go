// Package store holds all the SQL of durable tasks, as named operations on a [Session].
// Each statement stands whole beside its operation, once for each database on which it differs.
//
// The operations move the rows of package state and decide nothing. A name that starts with
// Lock means that the rows stay locked until the transaction ends. SQLite has no row locks,
// since a transaction there has the whole database to itself.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// DB is a database and the dialect of SQL that it speaks. It has no exported field, because
// durable.Store is defined as this type.
type DB struct {
	pool    *sql.DB
	dialect *dialect
	private bool

	// writer, if not nil, queues this process's writers. SQLite would have them poll for
	// its lock, and one of them could lose every time.
	writer chan struct{}
}

// Postgres returns the DB for a PostgreSQL database.
func Postgres(pool *sql.DB) DB { return DB{pool: pool, dialect: postgres} }

// MySQL returns the DB for a MySQL or MariaDB database.
func MySQL(pool *sql.DB) DB { return DB{pool: pool, dialect: mysql} }

// SQLite returns the DB for a SQLite database.
func SQLite(pool *sql.DB) DB { return DB{pool: pool, dialect: sqlite, writer: make(chan struct{}, 1)} }

// Private returns the same database, with the promise that only one node uses it.
func (db DB) Private() DB {
	db.private = true
	return db
}

// IsPrivate reports whether only one node uses the database, which therefore need not poll.
func (db DB) IsPrivate() bool { return db.private }

// IsNil reports whether there is no database.
func (db DB) IsNil() bool { return db.pool == nil }

// Read calls fn, perhaps more than once, outside any transaction.
func (db DB) Read(ctx context.Context, fn func(*Session) error) error {
	return db.retry(ctx, func(_ *sql.Conn, s *Session) error { return fn(s) })
}

// Write calls fn, perhaps more than once, for an operation that is one statement and so
// needs no transaction.
func (db DB) Write(ctx context.Context, fn func(*Session) error) error {
	if db.writer != nil {
		return db.Transact(ctx, 0, fn)
	}
	return db.Read(ctx, fn)
}

// Transact calls fn, perhaps more than once, in a transaction that the server abandons if
// this process falls silent for longer than idle. If fn succeeded and Transact fails, the
// transaction may have been committed all the same.
//
// It does without sql.Tx, which cannot begin SQLite's immediate transactions and whose
// Commit ignores the context on MySQL.
func (db DB) Transact(ctx context.Context, idle time.Duration, fn func(*Session) error) error {
	if db.writer != nil {
		select {
		case db.writer <- struct{}{}:
			defer func() { <-db.writer }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return db.retry(ctx, func(conn *sql.Conn, s *Session) error {
		committed := false
		defer func() { db.reset(conn, committed) }()
		if err := db.dialect.begin(s, int((idle+time.Second-1)/time.Second)); err != nil {
			return err
		}
		if err := fn(s); err != nil {
			return err
		}
		err := s.execText("COMMIT")
		committed = err == nil
		return err
	})
}

// Join calls fn inside a user's transaction.
func (db DB) Join(ctx context.Context, tx *sql.Tx, fn func(*Session) error) error {
	if tx == nil {
		return errors.New("the transaction is nil")
	}
	s, err := db.session(ctx, tx)
	if err != nil {
		return err
	}
	s.joined = true
	if err := s.exec(&lockForWriting); err != nil {
		return err
	}
	return fn(s)
}

// On SQLite a transaction that has read cannot wait for the write lock, so it takes that first.
var lockForWriting = statement{sqlite: `DELETE FROM tickwheel_schema WHERE false`}

// retry calls fn with a connection, and again if it lost a race for a lock. It gives up
// before long, since the lock may be the caller's own.
func (db DB) retry(ctx context.Context, fn func(*sql.Conn, *Session) error) error {
	const tries, patience = 8, 10 * time.Second
	for try, start := 1, time.Now(); ; try++ {
		err := db.withConnection(ctx, fn)
		if !mentions(err, db.dialect.conflict) {
			return err
		}
		if try == tries || time.Since(start) >= patience {
			return fmt.Errorf("%w (inside a transaction, use ScheduleTx or CancelTx)", err)
		}
		time.Sleep(rand.N(time.Millisecond << try))
	}
}

func (db DB) withConnection(ctx context.Context, fn func(*sql.Conn, *Session) error) error {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s, err := db.session(ctx, conn)
	if err != nil {
		return err
	}
	return fn(conn, s)
}

func (db DB) session(ctx context.Context, conn querier) (*Session, error) {
	s := &Session{ctx: ctx, conn: conn, dialect: db.dialect}
	if db.dialect == sqlite {
		return s, s.ensureBusyTimeout()
	}
	return s, nil
}

// reset leaves a connection as Transact found it, or else closes it.
func (db DB) reset(conn *sql.Conn, committed bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	s := &Session{ctx: ctx, conn: conn, dialect: db.dialect}
	var err error
	if !committed {
		err = s.execText("ROLLBACK")
	}
	if err == nil {
		err = s.exec(&restoreSettings)
	}
	if err != nil && !mentions(err, "no transaction is active") {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
