package telemetry

import "github.com/prometheus/client_golang/prometheus"

const prefix = "millrace_"

// A factory makes metrics with the common prefix and labels, and remembers them.
type factory struct {
	labels prometheus.Labels
	made   []prometheus.Collector
}

func keep[C prometheus.Collector](f *factory, c C) C {
	f.made = append(f.made, c)
	return c
}

func (f *factory) counter(name, help string, labels ...string) *prometheus.CounterVec {
	opts := prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: f.labels}
	return keep(f, prometheus.NewCounterVec(opts, labels))
}

func (f *factory) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	opts := prometheus.GaugeOpts{Name: prefix + name, Help: help, ConstLabels: f.labels}
	return keep(f, prometheus.NewGaugeVec(opts, labels))
}

// histogram spans a millisecond to a day, as steps do.
func (f *factory) histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1800, 7200, 86400}
	opts := prometheus.HistogramOpts{Name: prefix + name, Help: help, ConstLabels: f.labels, Buckets: buckets}
	return keep(f, prometheus.NewHistogramVec(opts, labels))
}
