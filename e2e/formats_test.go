package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/internal/verify"
)

// formats is a transactional processor with an input in each codec, and one of CloudEvents.
var formats = project.Project{Name: "formats", Example: "formats"}

var (
	schemaInputs  = []string{"charges", "parcels", "reviews"}
	schemaOutputs = []string{"charges-out", "parcels-out", "reviews-out"}
)

const eventsPerWrite = 12

// addChannel makes version 2 of each schema, as client.py does.
var addChannel = []project.Edit{
	{File: "schemas/charge.avsc", Old: `"fields": [` + "\n", New: `"fields": [{"name": "channel", "type": "string", "default": ""},` + "\n"},
	{File: "schemas/parcel.proto", Old: "int32 hops = 7;", New: "int32 hops = 7;\n  string channel = 8;"},
	{File: "schemas/review.json", Old: `"hops": {`, New: `"channel": {"type": "string"}, "hops": {`},
}

// formatsRig is the example with a real registry, and Confluent's Python client at both ends.
type formatsRig struct {
	*rig.Rig
	registry *servers.Store
	env      []string // for programs other than the service
	written  int
	// channels has the channel that each event must have in its output, by its codec and number.
	channels map[string]map[int]string
}

func newFormatsRig(t *testing.T) *formatsRig {
	t.Helper()
	registry, err := servers.StartApicurio(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(registry.Stop)
	url := "SCHEMA_REGISTRY_URL=" + registry.URL
	return &formatsRig{
		Rig: lab.New(t, formats, rig.Env(url), rig.Inputs(append(slices.Clone(schemaInputs), "visits")...),
			rig.Outputs(append(slices.Clone(schemaOutputs), "visits-binary", "visits-structured")...)),
		registry: registry,
		env:      []string{url, "KAFKA_BROKERS=" + strings.Join(lab.Servers.Kafka.Brokers, ",")},
		channels: map[string]map[int]string{"avro": {}, "protobuf": {}, "json-schema": {}},
	}
}

func (r *formatsRig) python(t *testing.T, stdin string, topics []string, args ...string) {
	t.Helper()
	python, err := servers.Python()
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range topics {
		args = append(args, r.Named(topic))
	}
	if ran := execute(t, r.env, stdin, python, append([]string{filepath.Join(formats.Example, "client.py")}, args...)...); ran.status != 0 {
		t.Fatalf("client.py %s: %v", args[0], ran)
	}
}

// write has Python write some events in each codec. Only the codecs in keepChannel must pass
// on the field that version 2 adds.
func (r *formatsRig) write(t *testing.T, version int, keepChannel ...string) {
	t.Helper()
	r.python(t, "", schemaInputs, "write", strconv.Itoa(version), strconv.Itoa(r.written), strconv.Itoa(r.written+eventsPerWrite))
	for range eventsPerWrite {
		for codec, channels := range r.channels {
			if channels[r.written] = ""; slices.Contains(keepChannel, codec) {
				channels[r.written] = "app"
			}
		}
		r.written++
	}
}

// requireOutputs has Python check that each event came out once, and as it went in.
func (r *formatsRig) requireOutputs(t *testing.T) {
	t.Helper()
	for _, topic := range schemaInputs {
		r.Input(topic).Drain()
	}
	for _, topic := range schemaOutputs {
		r.Read(r.Named(topic)) // waits for the last transaction's markers, which may follow its commit
	}
	expected, err := json.Marshal(r.channels)
	if err != nil {
		t.Fatal(err)
	}
	r.python(t, string(expected), schemaOutputs, "check")
	for _, topic := range schemaInputs {
		if letters := r.Read(r.Input(topic).DeadLetters); len(letters) > 0 {
			t.Fatalf("%s has %d dead letters:\n%s", topic, len(letters), r.Run("dlq", "list"))
		}
	}
}

// The steps share one deployment, as each would take longer to set up than to run.
func TestFormatsWithARealRegistryAndForeignClients(t *testing.T) {
	t.Parallel()
	r := newFormatsRig(t)
	if refused := r.Start("unregistered"); refused.AwaitExit() == 0 || !strings.Contains(refused.Log().String(), "schemas apply") {
		t.Fatalf("without its schemas, the service must name the cure and exit:\n%s", refused.Log())
	}
	r.Run("schemas", "apply")
	warm := r.Start("a")
	r.write(t, 1)
	for _, topic := range schemaInputs {
		r.Input(topic).Drain()
	}

	// The service meets a newer schema while the registry is down, and then loses its cache.
	warm.Pause()
	r.write(t, 2, "protobuf") // which keeps the fields that it does not know
	if err := r.registry.Kill(t.Context()); err != nil {
		t.Fatal(err)
	}
	warm.Resume()
	for _, topic := range schemaInputs {
		warm.AwaitLog(1, rig.LogRetried, rig.Mentions(strconv.Quote(r.Named(topic))), rig.Mentions("the schema registry"))
	}
	warm.Kill()
	cold := r.Start("a")
	cold.AwaitLog(1, "the schema registry is unavailable")
	if err := r.registry.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.requireOutputs(t)
	cold.Stop()

	// The service gets the newer schema, and still reads the older.
	r.Upgrade(addChannel...)
	r.Run("schemas", "apply")
	r.Run("schemas", "check")
	held := r.Start("a", "HELD_NUMBER="+strconv.Itoa(r.written+5))
	r.write(t, 2, "avro", "protobuf", "json-schema")
	r.write(t, 1)

	// It is killed in a handler of each codec, with later events handled and not committed.
	held.AwaitLog(len(schemaInputs), "held")
	held.AwaitLog(len(schemaInputs)*eventsPerWrite, rig.LogHandled)
	held.Kill()
	r.Start("a")
	r.requireOutputs(t)

	r.checkCloudEvents(t)
	r.checkDeadLetters(t)
	r.checkDoctor(t)
}

func (r *formatsRig) checkCloudEvents(t *testing.T) {
	const data = `{"page":"/é","views":9007199254740993}`
	visits := []string{"-P", "-t", r.Named("visits"), "-p", "0"}
	r.Kcat(data, append(visits, "-H", "ce_specversion=1.0", "-H", "ce_id=1", "-H", "ce_source=/web", "-H", "ce_type=visited",
		"-H", "ce_subject=binary", "-H", "content-type=application/json")...)
	r.Kcat(`{"specversion":"1.0","id":"2","source":"/web","type":"visited","subject":"structured","data":`+data+`}`,
		append(visits, "-H", "content-type=application/cloudevents+json; charset=UTF-8")...)

	for _, mode := range []string{"binary", "structured"} {
		var subjects, ids []string
		for _, record := range r.KcatRead(r.Named("visits-"+mode), 2) {
			attributes, value := cloudEventOf(t, mode, record)
			subjects, ids = append(subjects, attributes["subject"]), append(ids, attributes["id"])
			want := map[string]string{
				"specversion": "1.0", "source": "/deposits", "type": "counted", "datacontenttype": "application/json",
				"subject": attributes["subject"], "id": attributes["id"],
			}
			if value != data || !reflect.DeepEqual(attributes, want) {
				t.Errorf("in %s mode, kcat read the data %s with %v, want %s with %v", mode, value, attributes, data, want)
			}
		}
		if slices.Sort(subjects); !slices.Equal(subjects, []string{"binary", "structured"}) || slices.Contains(ids, "") || ids[0] == ids[1] {
			t.Errorf("in %s mode, kcat read the subjects %q with the ids %q", mode, subjects, ids)
		}
	}
}

// cloudEventOf reads a record by the binding for Kafka, with none of the engine's code.
func cloudEventOf(t *testing.T, mode string, record rig.KcatRecord) (attributes map[string]string, data string) {
	attributes = make(map[string]string)
	for header := range slices.Chunk(record.Headers, 2) {
		if name, ok := strings.CutPrefix(header[0], "ce_"); ok {
			attributes[name] = header[1]
		} else if header[0] == "content-type" {
			attributes["datacontenttype"] = header[1]
		}
	}
	if mode == "binary" {
		return attributes, record.Value
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(record.Value), &members); err != nil || !strings.HasPrefix(attributes["datacontenttype"], "application/cloudevents+json") {
		t.Fatalf("%+v is not in structured mode: %v", record, err)
	}
	clear(attributes)
	for name, value := range members {
		if name != "data" {
			attributes[name] = strings.Trim(string(value), `"`)
		}
	}
	return attributes, string(members["data"])
}

// checkDeadLetters sends a charge that the handler refuses, as JSON through produce, and a
// record in the wrong format to each other input.
func (r *formatsRig) checkDeadLetters(t *testing.T) {
	const refused = `{"number":-1,"amount":-12345678901234567890.0001,"made":"2031-05-17T23:59:59.999999Z","state":"OPEN","reference":null,"labels":{},"hops":0}`
	schema, err := filepath.Abs(filepath.Join(formats.Example, "schemas", "charge.avsc"))
	if err != nil {
		t.Fatal(err)
	}
	producer := binaryOf(t, project.Project{Name: "charges", Flags: "--semantics at-least-once --role producer --schema " + schema})
	if ran := execute(t, append(r.env, "KAFKA_TOPIC="+r.Named("charges")), refused+"\n", producer, "produce"); ran.status != 0 {
		t.Fatalf("produce: %v", ran)
	}
	r.Kcat(`{"number":1}`, "-P", "-t", r.Named("parcels"), "-H", "id=json")
	r.Kcat(string(r.Read(r.Named("charges"))[0].Value), "-P", "-t", r.Named("reviews"), "-H", "id=avro", "-D", "in no record")
	r.Kcat(`{"page":"/"}`, "-P", "-t", r.Named("visits"))

	causes := map[string]string{"charges": "negative", "parcels": "JSON", "reviews": "Avro", "visits": "not a CloudEvent"}
	for topic := range causes {
		r.Input(topic).Drain()
		r.Read(r.Input(topic).DeadLetters)
	}
	type letter struct {
		Error string          `json:"error"`
		Value json.RawMessage `json:"decoded_value"`
	}
	for topic, cause := range causes {
		letters := rig.JSONLines[letter](t, r.Run("dlq", "list", "--topic", topic))
		if len(letters) != 1 || !strings.Contains(letters[0].Error, cause) || topic == "charges" && string(letters[0].Value) != refused {
			t.Errorf("%s: want one dead letter that says %q, and got %s", topic, cause, letters)
		}
	}
}

func (r *formatsRig) checkDoctor(t *testing.T) {
	env, args, want := append(slices.Clone(r.env), "KAFKA_GROUP="+r.Group), []string{sourceOf(t, formats)}, []string{oneController}
	for _, topic := range slices.Concat(schemaInputs, schemaOutputs, []string{"visits", "visits-binary", "visits-structured"}) {
		env = append(env, fmt.Sprintf("KAFKA_TOPIC_%s=%s", strings.ToUpper(strings.ReplaceAll(topic, "-", "_")), r.Named(topic)))
	}
	// Apicurio's default is NONE. The charges have a subject for their keys too.
	for _, topic := range slices.Concat(schemaInputs, schemaOutputs, []string{"charges", "charges-out"}) {
		want = append(want, "warning compatibility "+r.Named(topic))
	}
	for _, f := range awaitDiagnosis(t, env, args, 0, true, want...) {
		if f.Check == "compatibility" {
			shell(t, ".", f.Fix+" --fail --silent --noproxy '*'")
		}
	}
	awaitDiagnosis(t, env, args, 0, true, oneController)
}

func TestVerifyPassesEveryFormat(t *testing.T) {
	t.Parallel()
	requireHeld(t, subjectOf(t, formats).run(t, verify.Options{Seed: 1, Rate: testRate}))
}
