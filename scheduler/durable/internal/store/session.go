package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// A querier is a *sql.Conn or a *sql.Tx.
type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// A scanner is the row that a query has come to.
type scanner interface{ Scan(...any) error }

// Session runs operations on one connection, under one context.
type Session struct {
	ctx     context.Context
	conn    querier
	dialect *dialect
	joined  bool // The session is in a user's transaction.
}

var selectNow = statement{
	postgres: `SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint`,
	mysql:    `SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))`,
}

// Now returns the database's time, which for SQLite is the host's.
func (s *Session) Now() (state.Instant, error) {
	if s.dialect == sqlite {
		return hostNow(), nil
	}
	now, err := queryValue[int64](s, &selectNow)
	return state.Instant(now), err
}

func hostNow() state.Instant { return state.Instant(time.Now().UnixMicro()) }

// execText runs statements that have no parameters, up to the first error.
func (s *Session) execText(texts ...string) error {
	for _, text := range texts {
		if _, err := s.conn.ExecContext(s.ctx, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) exec(st *statement, args ...any) error {
	_, err := s.execCounting(st, args...)
	return err
}

// execCounting returns how many rows the statement has changed.
func (s *Session) execCounting(st *statement, args ...any) (int64, error) {
	text, args := st.bind(s.dialect, args)
	if text == "" {
		return 0, nil
	}
	result, err := s.conn.ExecContext(s.ctx, text, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// each calls visit for each row of a query.
func (s *Session) each(st *statement, visit func(scanner) error, args ...any) error {
	text, args := st.bind(s.dialect, args)
	rows, err := s.conn.QueryContext(s.ctx, text, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// query returns what scan makes of each row of a query.
func query[T any](s *Session, st *statement, scan func(scanner, *T) error, args ...any) ([]T, error) {
	return queryInto(nil, s, st, scan, args...)
}

// queryInto is query for a caller that knows how much room the rows need.
func queryInto[T any](all []T, s *Session, st *statement, scan func(scanner, *T) error, args ...any) ([]T, error) {
	err := s.each(st, func(row scanner) error {
		all = append(all, *new(T))
		return scan(row, &all[len(all)-1])
	}, args...)
	return all, err
}

// queryRow returns the one row of a query, or nil if it has none.
func queryRow[T any](s *Session, st *statement, scan func(scanner, *T) error, args ...any) (*T, error) {
	all, err := query(s, st, scan, args...)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// queryValue returns the one value of a query, or zero if it has no row.
func queryValue[T any](s *Session, st *statement, args ...any) (value T, err error) {
	err = s.each(st, func(row scanner) error { return row.Scan(&value) }, args...)
	return value, err
}

func scanValue[T any](row scanner, value *T) error { return row.Scan(value) }

// flag is how a column holds a boolean.
func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
