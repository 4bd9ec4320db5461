// Package postgres holds all of Keel's SQL.
//
// A [DB] owns one pool of connections to a database whose schema is exactly
// the one this binary was built for. A write that has returned is on disk:
// every connection commits synchronously, whatever the server's default is.
// Any number of nodes may open the same database at the same moment.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// A node's share stays well under Postgres's default of 100 connections.
	minPoolSize = 10
	maxPoolSize = 24

	connectTimeout = 10 * time.Second
)

// DB is Keel's database. It is safe for concurrent use.
type DB struct {
	pool *pgxpool.Pool
}

// Open connects to the database at url and brings its schema up to date.
// It fails with [ErrNewerSchema] if a later release has already migrated it.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = rehearse
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the connection pool: %w", err)
	}
	if err := migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return &DB{pool: pool}, nil
}

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.pool.Ping(ctx) }

// Address returns the server's host and port. The host of a local socket is its folder.
func (db *DB) Address() (host string, port int) {
	config := db.pool.Config().ConnConfig
	return config.Host, int(config.Port)
}

// Close waits for the connections in use and closes them all.
func (db *DB) Close() { db.pool.Close() }

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser quotes the URL, and cannot find the password in a malformed one to hide it.
		return nil, errors.New("the database URL cannot be read: write it as postgres://user:password@host:5432/database, " +
			"percent-encode special characters, and check its options and the files that they name")
	}
	if !namesPoolSize(url) {
		config.MaxConns = int32(min(max(4*runtime.GOMAXPROCS(0), minPoolSize), maxPoolSize))
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	conn.RuntimeParams["synchronous_commit"] = "on"
	// A node that freezes inside a transaction must not keep its locks.
	conn.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"
	// Compiling takes longer than any query of ours, and the estimates that set it off are often far too high.
	conn.RuntimeParams["jit"] = "off"
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "keel"
	}
	return config, nil
}

func namesPoolSize(url string) bool {
	config, err := pgx.ParseConfig(url)
	return err == nil && config.RuntimeParams["pool_max_conns"] != ""
}
