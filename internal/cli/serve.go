package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"keel/internal/headroom"
	"keel/internal/kernel"
	"keel/internal/limit"
	"keel/internal/server"
)

// installation holds the flags that say which server is meant.
type installation struct {
	DataDir   string `default:"${dataDir}" placeholder:"DIR" help:"Where Keel keeps its database and its key (default: ${default})."`
	PublicURL string `placeholder:"URL" help:"Where people reach the server, such as https://keel.example.com."`
	SecretKey string `placeholder:"KEY" help:"32 random bytes in base64 that encrypt provider keys (default: a file in the data directory). Prefer the variable: others can see flags."`
}

// config takes an empty flag for one that was left out.
func (i installation) config() server.Config {
	return server.Config{
		DataDir:   kong.ExpandPath(cmp.Or(i.DataDir, defaultDataDir())),
		PublicURL: strings.TrimSpace(i.PublicURL),
		SecretKey: strings.TrimSpace(i.SecretKey),
	}
}

const defaultListen = "127.0.0.1:7420"

type serveCommand struct {
	Listen           string         `default:"${listen}" help:"The address to listen on."`
	Installation     installation   `embed:""`
	DatabaseURL      string         `placeholder:"URL" help:"The Postgres to use (default: one of Keel's own, in the data directory)."`
	PostgresBinDir   string         `placeholder:"DIR" help:"The folder with initdb and postgres for Keel's own database (default: look for them)."`
	SharedDir        string         `placeholder:"DIR" help:"Where checkpoints and worktrees go; with several nodes, a volume that all mount at this path (default: the data directory)."`
	DemoDir          string         `placeholder:"DIR" help:"Where the demo's sample project goes (default: beside the data directory)."`
	AllowedOrigins   []string       `placeholder:"URL" help:"Further origins whose pages may call the server."`
	TrustedProxies   []string       `placeholder:"RANGE" help:"Addresses or ranges of proxies whose X-Forwarded-For is believed (with --public-url, this machine's always is)."`
	TLSCert          string         `name:"tls-cert" placeholder:"FILE" help:"A PEM certificate chain, to serve HTTPS without a proxy."`
	TLSKey           string         `name:"tls-key" placeholder:"FILE" help:"The certificate's PEM private key."`
	AdminToken       string         `placeholder:"TOKEN" help:"A bearer token of the first admin. Prefer the variable: others can see flags."`
	NATSURL          string         `name:"nats-url" placeholder:"URL" help:"A NATS server for nodes to signal through (default: Postgres)."`
	DrainTimeout     time.Duration  `placeholder:"TIME" help:"How long runs get to finish their step when the server stops (default: 10s)."`
	MaxRuns          uint16         `placeholder:"N" help:"How many runs work at once on this node; further ones wait (default: 4096)."`
	MaxRunsPerPerson uint16         `placeholder:"N" help:"How many of those may be one person's (default: 1024)."`
	LogLevel         string         `default:"info" help:"The least level to log: debug, info, warn or error."`
	LogFormat        string         `default:"text" help:"How to write the log: text or json."`
	MetricsListen    string         `placeholder:"ADDRESS" help:"Where to serve Prometheus metrics, without credentials (default: nowhere)."`
	DrainDelay       time.Duration  `placeholder:"TIME" help:"How long to go on serving with /readyz failing before the server stops (default: 0s)."`
	Limits           limitFlags     `embed:""`
	Retention        retentionFlags `embed:""`
}

type limitFlags struct {
	MaxSockets          uint32        `placeholder:"N" help:"How many WebSockets this node holds (default: 65536)."`
	MaxSocketsPerPerson uint32        `placeholder:"N" help:"How many of those may be one person's (default: 16384)."`
	MaxRate             uint32        `placeholder:"N" help:"How many calls one person may make a second on this node (default: 5000)."`
	MaxLargeMib         uint32        `placeholder:"N" help:"How many MiB of requests over 64 KiB this node works on at once (default: 512)."`
	StallTimeout        time.Duration `placeholder:"TIME" help:"How long an HTTP client has to send or take each 256 KiB (default: 1m)."`
}

type retentionFlags struct {
	KeepOutputs     days `default:"90" help:"For how many days long tool outputs are kept; 0 is for ever."`
	KeepTraces      days `default:"30" help:"For how many days the traces of runs are kept; 0 is for ever."`
	KeepCheckpoints days `default:"30" help:"For how many days a turn's files can be rewound; 0 is for ever."`
}

type days uint16

func (d days) duration() time.Duration { return time.Duration(d) * 24 * time.Hour }

func (c *serveCommand) Run(ctx context.Context, out io.Writer) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	headroom.Reserve()
	return server.Run(ctx, config, out)
}

func (c *serveCommand) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(c.LogLevel), "info"))) != nil {
		return nil, misuse("--log-level must be debug, info, warn or error; it is %q", c.LogLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); normalised[string](c.LogFormat) {
	case "", "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, misuse("--log-format must be text or json; it is %q", c.LogFormat)
}

func (c *serveCommand) config() (server.Config, error) {
	log, err := c.logger(os.Stderr)
	if err != nil {
		return server.Config{}, err
	}
	if min(c.DrainTimeout, c.DrainDelay, c.Limits.StallTimeout) < 0 {
		return server.Config{}, misuse("--drain-timeout, --drain-delay and --stall-timeout cannot be negative")
	}
	config := c.Installation.config()
	config.Listen = cmp.Or(strings.TrimSpace(c.Listen), defaultListen) // An empty address would mean every interface.
	config.DatabaseURL = strings.TrimSpace(c.DatabaseURL)
	config.PostgresBinDir = c.PostgresBinDir
	config.SharedDir = c.SharedDir
	config.DemoDir = c.DemoDir
	config.AllowedOrigins = c.AllowedOrigins
	config.TrustedProxies = c.TrustedProxies
	config.TLSCert, config.TLSKey = strings.TrimSpace(c.TLSCert), strings.TrimSpace(c.TLSKey)
	config.AdminToken = strings.TrimSpace(c.AdminToken)
	config.NATSURL, config.DrainTimeout = strings.TrimSpace(c.NATSURL), c.DrainTimeout
	config.RunLimits = kernel.Limits{Runs: int(c.MaxRuns), RunsPerPerson: int(c.MaxRunsPerPerson)}
	config.Version = version()
	config.Log, config.MetricsListen = log, strings.TrimSpace(c.MetricsListen)
	config.DrainDelay, config.StallTimeout = c.DrainDelay, c.Limits.StallTimeout
	config.Limits = limit.Config{
		Sockets: int(c.Limits.MaxSockets), SocketsPerPerson: int(c.Limits.MaxSocketsPerPerson),
		Rate: int(c.Limits.MaxRate), LargeBytes: int64(c.Limits.MaxLargeMib) << 20,
	}
	config.Retention = server.Retention{
		Outputs: c.Retention.KeepOutputs.duration(), Traces: c.Retention.KeepTraces.duration(), Checkpoints: c.Retention.KeepCheckpoints.duration(),
	}
	config.Getenv = os.Getenv
	return config, nil
}

type signinLinkCommand struct {
	Installation installation `embed:""`
	Email        string       `help:"The user to sign in as (default: the first admin, or the oldest if that one is disabled or no longer an admin)."`
}

func (c *signinLinkCommand) Run(out io.Writer) error {
	link, err := server.SignInLink(c.Installation.config(), c.Email)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, link)
	return err
}
