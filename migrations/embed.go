// Package migrations holds Keel's schema as goose SQL files. They only go up: the way back is a backup.
package migrations

import "embed"

// FS holds the migrations, named <version>_<topic>.sql.
//
//go:embed *.sql
var FS embed.FS
