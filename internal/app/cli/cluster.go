package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/temporal"
)

const (
	defaultQueue = "millrace"
	dialTimeout  = 20 * time.Second
)

// cluster is the Temporal cluster that a command uses in place of the database.
type cluster struct {
	address, namespace, queue, apiKey string
	tls, plain                        bool // --tls, and --tls=false
	ca, cert, key                     string

	worker      bool
	stopped     chan error // gets the reason if the worker stops for good
	checkpoints string
	heartbeat   time.Duration

	words  []string // the flags, for commands that the user is to type next
	client client.Client
	seen   int64 // the last event of the followed run that needs no showing
}

// clusterFlags gives a command --temporal and the flags that go with it, which only worker lists.
func (a *app) clusterFlags(cmd *cobra.Command) *cobra.Command {
	c, flags := &a.cluster, pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&c.namespace, "namespace", "", "Temporal's `namespace` (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&c.queue, "task-queue", "",
		"the task queue's `name` (default $TEMPORAL_TASK_QUEUE, or "+defaultQueue+")")
	flags.StringVar(&c.apiKey, "api-key", "", "the API `key`; $TEMPORAL_API_KEY keeps it out of the process list")
	flags.BoolVar(&c.tls, "tls", false, "use TLS, as an API key or a certificate implies (default $TEMPORAL_TLS)")
	flags.StringVar(&c.ca, "tls-ca", "", "the `file` of the server's authority (default $TEMPORAL_TLS_SERVER_CA_CERT_PATH)")
	flags.StringVar(&c.cert, "tls-cert", "",
		"the `file` of the client's certificate (default $TEMPORAL_TLS_CLIENT_CERT_PATH)")
	flags.StringVar(&c.key, "tls-key", "", "the `file` of that certificate's key (default $TEMPORAL_TLS_CLIENT_KEY_PATH)")
	usage := "the `address` of a Temporal cluster, as host:port"
	if cmd.Name() != "worker" {
		usage += ", in place of the database; worker --help lists its other flags"
		flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	}
	flags.StringVar(&c.address, "temporal", "", usage)
	switch cmd.Name() {
	case "worker":
		flags.StringVar(&c.checkpoints, "checkpoints", "",
			"a `folder` that all workers share, for streams that write to no SQL table")
	case "prune":
		flags.StringVar(&c.checkpoints, "checkpoints", "",
			"with --temporal, the workers' `folder`, from which the runs' checkpoints go too")
	case "run":
		flags.DurationVar(&c.heartbeat, "heartbeat-timeout", 30*time.Second,
			"with --temporal, the `time` after which a silent worker's steps go to another")
	}
	cmd.Flags().AddFlagSet(flags)
	cmd.PreRunE = func(*cobra.Command, []string) error { return c.check(flags) }
	return cmd
}

func (c *cluster) check(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		switch {
		case !f.Changed || err != nil:
		case f.Value.String() == "": // as from an unset variable, which would send the work elsewhere
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		case c.address == "":
			err = fmt.Errorf("--%s has no effect without --temporal ADDRESS", f.Name)
		case f.Name == "tls":
			c.words = append(c.words, "--tls="+f.Value.String())
		case f.Name != "api-key" && f.Name != "heartbeat-timeout":
			c.words = append(c.words, "--"+f.Name, f.Value.String())
		}
	})
	c.plain = flags.Changed("tls") && !c.tls
	return err
}

// options lays the flags over Temporal's variables and configuration file.
func (c *cluster) options() (client.Options, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err != nil {
		return client.Options{}, err
	}
	for _, name := range []string{"TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"} {
		os.Unsetenv(name) // or shell steps would inherit them
	}
	profile.Address = c.address
	profile.Namespace = cmp.Or(c.namespace, profile.Namespace)
	profile.APIKey = cmp.Or(c.apiKey, profile.APIKey)
	if c.tls || c.plain || c.ca+c.cert+c.key != "" {
		tls := cmp.Or(profile.TLS, new(envconfig.ClientConfigTLS))
		profile.TLS, tls.Disabled = tls, c.plain
		prefer := func(flag string, path *string, data *[]byte) {
			if flag != "" {
				*path, *data = flag, nil
			}
		}
		prefer(c.ca, &tls.ServerCACertPath, &tls.ServerCACertData)
		prefer(c.cert, &tls.ClientCertPath, &tls.ClientCertData)
		prefer(c.key, &tls.ClientKeyPath, &tls.ClientKeyData)
	}
	return profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
}

func (c *cluster) connect(ctx context.Context, logger *slog.Logger) (*workflow.Backend, error) {
	options, err := c.options()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal: %w", err)
	}
	c.queue = cmp.Or(c.queue, os.Getenv("TEMPORAL_TASK_QUEUE"), defaultQueue)
	options.Logger = sdkLogger{logger}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c.client, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot use Temporal at %s: %w\n"+
			"Check the address, which is host:port, and whether the server wants --tls or an API key", c.address, err)
	}
	namespace := cmp.Or(options.Namespace, client.DefaultNamespace)
	_, err = c.client.WorkflowService().DescribeNamespace(ctx,
		&workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	if _, absent := errors.AsType[*serviceerror.NamespaceNotFound](err); absent { // a key may lack the right to ask
		return nil, fmt.Errorf("the Temporal server at %s has no namespace %q; "+
			"check --namespace, or make it with `temporal operator namespace create`", c.address, namespace)
	}
	opts := []temporal.Option{temporal.HeartbeatTimeout(c.heartbeat)}
	if c.worker {
		c.stopped = make(chan error, 1)
		opts = append(opts, temporal.OnWorkerStopped(func(err error) { c.stopped <- err }))
	} else {
		opts = append(opts, temporal.ClientOnly())
	}
	if c.checkpoints != "" {
		opts = append(opts, temporal.CheckpointDir(c.checkpoints))
	}
	return temporal.Connect(c.client, c.queue, opts...)
}

// sdkLogger leaves the SDK's routine lines to --verbose.
type sdkLogger struct{ *slog.Logger }

func (l sdkLogger) Info(message string, args ...any) { l.Debug(message, args...) }

func (l sdkLogger) Error(message string, args ...any) {
	if message == "Activity error." { // the run has it
		l.Debug(message, args...)
	} else {
		l.Logger.Error(message, args...)
	}
}
