package durable_test

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A limitedRole may read and write the tables that it has been granted, and change none.
type limitedRole struct {
	database // as the role reaches it
	t        *testing.T
	admin    *sql.DB
	name     string
}

// newLimitedRole returns a role that has been granted the tables that exist, and one of the application's.
func (d database) newLimitedRole(t *testing.T) *limitedRole {
	name, password := "tickwheel_"+strings.ToLower(rand.Text()[:16]), rand.Text()
	r := &limitedRole{t: t, admin: d.open(t), name: name}
	r.database = d.edit(t,
		func(u *url.URL) { u.User = url.UserPassword(name, password) },
		func(c *mysql.Config) { c.User, c.Passwd = name, password })
	if d.Kind == "postgres" {
		var schema string
		require.NoError(t, r.admin.QueryRow("SELECT current_schema()").Scan(&schema))
		r.administer("CREATE USER %s PASSWORD '%s'; GRANT USAGE ON SCHEMA %s TO %[1]s", name, password, schema)
		t.Cleanup(func() { r.administer("DROP OWNED BY %s; DROP USER %[1]s", name) })
	} else {
		// An anonymous account for localhost would take precedence over one for any host.
		var host string
		require.NoError(t, r.admin.QueryRow("SELECT SUBSTRING_INDEX(USER(), '@', -1)").Scan(&host))
		r.name = fmt.Sprintf("%s@'%s'", name, host)
		r.administer("CREATE USER %s IDENTIFIED BY '%s'", r.name, password)
		t.Cleanup(func() { r.administer("DROP USER %s", r.name) })
	}
	r.administer("CREATE TABLE orders (id BIGINT)")
	r.grantTables()
	return r
}

func (r *limitedRole) administer(format string, args ...any) {
	_, err := r.admin.Exec(fmt.Sprintf(format, args...))
	require.NoError(r.t, err)
}

func (r *limitedRole) grantTables() {
	for table := range r.tableSizes(r.t, r.admin) {
		r.administer("GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s", table, r.name)
	}
}

func (r *limitedRole) tryToOpen() error {
	db := r.open(r.t)
	defer db.Close()
	return r.openBriefly(r.t.Context(), db, nil)
}

// This test takes the manual's steps.
func TestLimitedRoleUpgrades(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		f := restoreVersion1(t, d)
		role := d.newLimitedRole(t)
		before := d.tableSizes(t, role.admin)
		require.ErrorContains(t, role.tryToOpen(), "scheduler/durable/schema/"+d.Kind+"_2.sql")
		require.Equal(t, before, d.tableSizes(t, role.admin))

		runSchemaFile(t, role.admin, d.Kind+"_2.sql")
		require.ErrorContains(t, role.tryToOpen(), "grant", "the administrator has forgotten the rights")
		role.grantTables()
		require.NoError(t, role.tryToOpen())
		require.NoError(t, role.tryToOpen(), "the old table is empty, and still there")

		role.administer("DROP TABLE tickwheel_tasks_v1")
		m := role.joinWith(t, setup{Config: keepVersion1})
		f.requireWhole(t, m.Node)
		f.requireCarriesOn(t, m)
	})
}

func TestLimitedRoleStartsOnEmptyDatabase(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		role := d.newLimitedRole(t)
		require.ErrorContains(t, role.tryToOpen(), "scheduler/durable/schema/"+d.Kind+"_1.sql")
		runSchemaFile(t, role.admin, d.Kind+"_1.sql")
		runSchemaFile(t, role.admin, d.Kind+"_2.sql")
		role.grantTables()
		cs := newCalls()
		flush(t, cs.handler(role.join(t)), cs)
	})
}

// The client mysql stops at the first error, but psql goes on unless it is told not to.
func TestRunningSchemaFileAgainDoesNoHarm(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		f, db := restoreVersion1(t, d), d.open(t)
		require.NoError(t, d.openBriefly(t.Context(), db, nil))
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		for _, statement := range schemaStatements(t, d.Kind+"_2.sql") {
			if _, err := conn.ExecContext(t.Context(), statement); err != nil && d.Kind == "mysql" {
				break
			}
		}
		assert.NoError(t, conn.Close())
		f.requireWhole(t, d.joinWith(t, setup{Config: keepVersion1}).Node)
	})
}

// MySQL cannot roll back a change to a table, and the file does not run once the tables have changed.
func TestRoleWithSomeRightsChangesNothing(t *testing.T) {
	onStores(t, []string{"mysql"}, func(t *testing.T, d database) {
		restoreVersion1(t, d)
		role := d.newLimitedRole(t)
		for _, table := range []string{"tasks", "history", "nodes"} {
			role.administer("GRANT CREATE, ALTER ON tickwheel_%s TO %s", table, role.name)
		}
		require.ErrorContains(t, role.tryToOpen(), "mysql_2.sql")
		runSchemaFile(t, role.admin, "mysql_2.sql")
		role.grantTables()
		require.NoError(t, role.tryToOpen())
	})
}
