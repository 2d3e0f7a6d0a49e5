package cli

import "github.com/alecthomas/kong"

// commands is the grammar of the command line. A command is a struct with a Run method, whose parameters may be a
// context.Context, a *terminal and, if it or its parent embeds remote, a *session. Its Help method gives examples.
type commands struct {
	PrintVersion kong.VersionFlag `name:"version" help:"Print the version."`

	// Running
	Serve  serveCmd  `cmd:"" group:"Running" help:"Run the rate limiter."`
	Demo   demoCmd   `cmd:"" group:"Running" help:"Try limiterd with made-up customers, history and traffic."`
	Status statusCmd `cmd:"" group:"Running" help:"Show whether the daemon runs, and what it holds."`

	// Policy
	Customers customersCmd `cmd:"" group:"Policy" help:"List and change customers."`
	Tiers     tiersCmd     `cmd:"" group:"Policy" help:"List and change the plans of customers and publishers."`
	Bindings  bindingsCmd  `cmd:"" group:"Policy" help:"List and change customers' address ranges."`
	Tokens    tokensCmd    `cmd:"" group:"Policy" help:"List, make, change and revoke access tokens."`
	Links     linksCmd     `cmd:"" group:"Policy" help:"List, make and revoke the links that open a customer's portal."`
	Rules     rulesCmd     `cmd:"" group:"Policy" help:"List and change the rules for paths, ranges and callers."`
	Settings  settingsCmd  `cmd:"" group:"Policy" help:"Show and change the default limits and other settings."`
	Policy    policyCmd    `cmd:"" group:"Policy" help:"Export the policy as YAML, or apply or validate such a file."`
	Replay    replayCmd    `cmd:"" group:"Policy" help:"Try a policy on access logs, with no daemon."`

	// Usage
	Explain    explainCmd    `cmd:"" group:"Usage" help:"Show how a request would be decided, and why."`
	Counters   countersCmd   `cmd:"" group:"Usage" help:"Show or reset what a caller has used."`
	Usage      usageCmd      `cmd:"" group:"Usage" help:"Show or import a customer's traffic."`
	P95        p95Cmd        `cmd:"" name:"p95" group:"Usage" help:"Show a customer's 95th percentile, by month or day."`
	Report     reportCmd     `cmd:"" group:"Usage" help:"Show a month's 95th percentile for every customer."`
	Identities identitiesCmd `cmd:"" group:"Usage" help:"Show an hour's busiest callers."`
	Breaches   breachesCmd   `cmd:"" group:"Usage" help:"Show who was denied, newest first."`
	Events     eventsCmd     `cmd:"" group:"Usage" help:"Show what happened to customers, newest first."`
	Webhooks   webhooksCmd   `cmd:"" group:"Usage" help:"List, change and test the URLs that are told of events."`
	Mail       mailCmd       `cmd:"" group:"Usage" help:"Show the mails to customers, newest first."`

	// Data
	Backup  backupCmd  `cmd:"" group:"Data" help:"Copy the database of the running daemon, while checks go on."`
	Restore restoreCmd `cmd:"" group:"Data" help:"Put a backup in a data folder."`
	Verify  verifyCmd  `cmd:"" group:"Data" help:"Check a backup or a database for damage."`
	Compact compactCmd `cmd:"" group:"Data" help:"Give the free space in a database back to the disk."`

	// Other
	Admins     adminsCmd     `cmd:"" group:"Other" help:"List and change who can sign in, and reset passwords."`
	APITokens  apiTokensCmd  `cmd:"" name:"api-tokens" group:"Other" help:"List, make and revoke the tokens with which programs call the admin API."`
	Audit      auditCmd      `cmd:"" group:"Other" help:"Show who changed what, newest first."`
	API        apiCmd        `cmd:"" name:"api" group:"Other" help:"Call any path of the admin API."`
	Help       helpCmd       `cmd:"" group:"Other" help:"Show the commands, or the flags and examples of one."`
	Version    versionCmd    `cmd:"" group:"Other" help:"Print the version."`
	Completion completionCmd `cmd:"" group:"Other" help:"Print the line that turns on tab completion in a shell."`
}

// helpCmd lists the command in the help. Main turns it into --help before the arguments are parsed.
type helpCmd struct {
	Command []string `arg:"" optional:"" help:"A command, such as: tiers add"`
}

func (helpCmd) Help() string {
	return `Examples:

	limiterd help tiers add`
}
