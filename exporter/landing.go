package exporter

import (
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

const manualPath = "/manual/"

var landingPage = template.Must(template.New("").Parse(`<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rdmastatd</title>
<style>
body { font-family: sans-serif; margin: 2em; }
table { border-collapse: collapse; }
th, td { text-align: left; padding: .3em 1.2em .3em 0; border-bottom: 1px solid #ccc; }
.fault { color: #b00; font-weight: bold; }
</style>
<h1>rdmastatd {{.Version}}</h1>
{{if .Demo}}<p>Demo: the values come from a recording, not from this host.</p>{{end}}
<p><a href="{{.MetricsPath}}">Metrics</a> for Prometheus, and a <a href="{{.HealthPath}}">liveness check</a>.</p>
{{with .Err}}<p class="fault">The devices cannot be read: {{.}}</p>{{else}}
<h2>Findings</h2>
{{range .Report.Findings}}<p class="{{.Severity}}">{{.Severity}}: {{with .Device}}{{.}}{{end}}{{with .Port}}/{{.}}{{end}} {{.Reason}}</p>
{{else}}<p>None.</p>{{end}}
<h2>Devices</h2>
<table>
<tr><th>Port<th>Role<th>State<th>Rate<th>Interface<th>Address<th>Firmware
{{range .Report.Devices}}{{$d := .Reading.Device}}{{if not .Reading.PassedOver}}{{range .Ports -}}
<tr><td>{{$d.Name}}/{{.Number}}<td>{{.Role}}{{with .Link}}<td>{{.State}}<td>{{.Speed}}<td>{{.Netdev}}{{else}}<td><td><td>{{end}}<td>{{$d.Address}}<td>{{$d.Firmware}}
{{else}}<tr><td>{{$d.Name}}<td><td>not read<td><td><td>{{$d.Address}}<td>
{{end}}{{end}}{{end -}}
</table>
{{end}}
{{with .Pages}}<h2>Manual</h2>
<p>{{range .}}<a href="manual/{{.}}">{{.}}</a> {{end}}</p>{{end}}
</html>
`))

// landing serves a page with the devices and their findings.
func (h *handler) landing(w http.ResponseWriter, req *http.Request) {
	page := struct {
		Config
		Report counters.Report
		Err    error
		Pages  []string
	}{Config: h.config}
	if h.config.Manual != nil {
		page.Pages, _ = fs.Glob(h.config.Manual, "*.md") // fails only for a bad pattern
	}
	if page.Err = h.admit(); page.Err == nil {
		// These give every finding, and ethtool's commands are spared.
		page.Report, page.Err = h.read(req.Context(), []counters.Collector{counters.CollectHardware, counters.CollectPort, counters.CollectAdapter})
		h.scrapes.Release(1)
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = landingPage.Execute(w, page) // fails only if the client is gone
}

func (h *handler) manual(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	http.ServeFileFS(w, req, h.config.Manual, strings.TrimPrefix(req.URL.Path, manualPath))
}
