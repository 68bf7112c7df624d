package templates

import (
	"encoding/json"
	"fmt"
	"regexp"
)

// A chart is a panel of the dashboard. In its queries, each metric is yet to be given the
// service's selector.
type chart struct {
	wanted      bool
	title, unit string
	description string
	queries     []query
}

type query struct{ expr, legend string }

func (d Data) charts() []chart {
	const count, perSecond, seconds, size = "short", "ops", "s", "bytes"
	one := func(expr, legend string) []query { return []query{{expr, legend}} }
	quantile := func(q, name string) query {
		return query{"histogram_quantile(" + q + ", sum by (topic, le) (rate(kgen_handler_seconds_bucket[$__rate_interval])))", "{{topic}} " + name}
	}
	return []chart{
		{true, "Instances", count, "An instance is not ready while it starts or stops, and in some outages.", []query{
			{"count(kgen_info)", "running"}, {"sum(kgen_ready)", "ready"}, {"sum(kgen_brokers_up)", "reaching Kafka"}, {"sum(kgen_topic_missing)", "missing a topic"},
		}},
		{true, "Data losses", count, `Losses that the running instances have found. Search their logs for "data loss".`,
			one("sum(kgen_data_losses_total)", "losses")},
		{true, "Audit of the cluster", count, "Run topics check for each finding and its fix.",
			one("max by (status) (kgen_cluster_findings)", "{{status}}")},

		{d.Consumes(), "Lag", count, "Offsets from the commit to the end, in the partitions that have an owner.",
			one("sum by (topic) (kgen_lag_records)", "{{topic}}")},
		{d.Consumes(), "Records finished", perSecond, "What became of each record.",
			one("sum by (topic, outcome) (rate(kgen_records_total[$__rate_interval]))", "{{topic}} {{outcome}}")},
		{d.Consumes(), "Duration of an attempt", seconds, "The handler, with decoding and any store or send.",
			[]query{quantile("0.5", "median"), quantile("0.99", "99%")}},
		{d.DeadLetters(), "Retries", perSecond, "Attempts that failed, and will be made again.",
			one("sum by (topic) (rate(kgen_retries_total[$__rate_interval]))", "{{topic}}")},
		{d.Consumes(), "Oldest unfinished record", seconds, "The age of the record that a commit waits for. /status names it.",
			one("max by (topic) (kgen_oldest_unfinished_seconds)", "{{topic}}")},
		{d.Consumes(), "Partitions", count, "Those that have an owner, and those that a stuck record holds back.", []query{
			{"sum by (topic) (kgen_assigned_partitions)", "{{topic}} owned"}, {"sum by (topic) (kgen_stuck)", "{{topic}} stuck"},
		}},

		{d.RetriesDurably(), "Waiting for a retry", count, "Lag does not count these. Run retries list.", []query{
			{"sum by (topic) (kgen_retry_waiting_records)", "{{topic}} records"}, {"sum by (topic) (kgen_retry_waiting_keys)", "{{topic}} keys"},
		}},
		{d.RetriesDurably(), "Longest wait for a retry", seconds, "At retry.max_age, the record fails for good.",
			one("max by (topic) (kgen_retry_oldest_seconds)", "{{topic}}")},
		{d.HasStore(), "Rollbacks of the store", count, "Times that the running instances found the store to have lost writes.",
			one("sum(kgen_store_rollbacks_total)", "rollbacks")},
		{d.Versioned(), "Parked records", count, "Records that wait for an earlier version of their key.",
			one("max(kgen_parked_records)", "records")},
		{d.Versioned(), "Oldest parked record", seconds, "If this keeps growing, a version is missing. Run dlq list --pending.",
			one("max(kgen_parked_oldest_seconds)", "age")},

		{d.CanSend(), "Sends", perSecond, "How each send ended.",
			one("sum by (outcome) (rate(kgen_sends_total[$__rate_interval]))", "{{outcome}}")},
		{d.HasSpool(), "Spool", size, "The fullest spool. Run spool list for events that were set aside.", []query{
			{"max by (state) (kgen_spool_bytes)", "{{state}}"}, {"min(kgen_spool_max_bytes)", "limit"},
		}},
		{d.HasSpool(), "Instances that can read the spool", count, "The others report no size for it.", one("sum(kgen_spool_up)", "instances")},
		{d.HasOutbox(), "Outbox", count, "Events that are committed and not yet sent.", one("max(kgen_outbox_rows)", "rows")},
		{d.HasOutbox(), "Instances that can read the outbox", count, "The others report no size for it.", one("sum(kgen_outbox_up)", "instances")},
		{d.UsesRegistry(), "Instances that can use the schema registry", count, "/status has the cause of a failure.",
			one("sum(kgen_schema_registry_up)", "instances")},

		// The process's own metrics have no service label.
		{true, "Memory", size, fmt.Sprintf("The budget is %d MiB, beside what your own code needs.", d.MemoryLimit()>>20),
			one("process_resident_memory_bytes and on (job, instance) kgen_info", "{{instance}}")},
	}
}

// The part of Grafana's model of a dashboard that is used.
type (
	dashboard struct {
		UID           string   `json:"uid"`
		Title         string   `json:"title"`
		Tags          []string `json:"tags"`
		SchemaVersion int      `json:"schemaVersion"`
		Refresh       string   `json:"refresh"`
		Templating    struct {
			List []dashboardVariable `json:"list"`
		} `json:"templating"`
		Panels []panel `json:"panels"`
	}
	dashboardVariable struct {
		Name       string     `json:"name"`
		Type       string     `json:"type"`
		Query      string     `json:"query"`
		Datasource datasource `json:"datasource,omitzero"`
		Refresh    int        `json:"refresh"`
	}
	datasource struct {
		Type string `json:"type"`
		UID  string `json:"uid"`
	}
	panel struct {
		Type        string     `json:"type"`
		Title       string     `json:"title"`
		Description string     `json:"description"`
		GridPos     gridPos    `json:"gridPos"`
		Datasource  datasource `json:"datasource"`
		FieldConfig struct {
			Defaults struct {
				Unit string `json:"unit"`
				Min  int    `json:"min"`
			} `json:"defaults"`
		} `json:"fieldConfig"`
		Targets []target `json:"targets"`
	}
	gridPos struct {
		X int `json:"x"`
		Y int `json:"y"`
		W int `json:"w"`
		H int `json:"h"`
	}
	target struct {
		RefID  string `json:"refId"`
		Expr   string `json:"expr"`
		Legend string `json:"legendFormat"`
	}
)

var metricName = regexp.MustCompile(`\bkgen_\w+`)

// Dashboard returns a Grafana dashboard, in JSON, of the metrics that the service exports.
func (d Data) Dashboard() (string, error) {
	const maxUID, onLoad, columns, width, height = 40, 1, 3, 8, 8
	source := datasource{"prometheus", "${datasource}"}
	board := dashboard{UID: resourceName("kgen-"+d.Name, maxUID), Title: d.Name, Tags: []string{"kafka", "kgen"}, SchemaVersion: 39, Refresh: "30s"}
	// The job keeps apart the deployments of a service that one Prometheus scrapes.
	board.Templating.List = []dashboardVariable{
		{Name: "datasource", Type: "datasource", Query: source.Type, Refresh: onLoad},
		{Name: "job", Type: "query", Query: fmt.Sprintf("label_values(kgen_info{service=%q}, job)", d.Name), Datasource: source, Refresh: onLoad},
	}
	selector := fmt.Sprintf(`{service=%q,job="$job"}`, d.Name)
	for _, c := range d.charts() {
		if !c.wanted {
			continue
		}
		n := len(board.Panels)
		p := panel{Type: "timeseries", Title: c.title, Description: c.description, Datasource: source, GridPos: gridPos{n % columns * width, n / columns * height, width, height}}
		p.FieldConfig.Defaults.Unit = c.unit
		for i, q := range c.queries {
			expr := metricName.ReplaceAllStringFunc(q.expr, func(name string) string { return name + selector })
			p.Targets = append(p.Targets, target{string(rune('A' + i)), expr, q.legend})
		}
		board.Panels = append(board.Panels, p)
	}
	text, err := json.MarshalIndent(board, "", "  ")
	return string(text), err
}
