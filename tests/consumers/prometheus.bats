#!/usr/bin/env bats
# `opar metrics` and the dashboard, through a node exporter and a Prometheus on loopback.
# shellcheck source=tests/consumers/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

DASHBOARD=$ROOT/scripts/fleet/grafana-dashboard.json

launch() {
	exec "$@" </dev/null &>>log 3>&- &
	echo $! >>pids
}

# Usage: query EXPRESSION [TIME]
query() {
	promtool query instant -o json ${2:+--time "$2"} "http://127.0.0.1:$PROMETHEUS" "$1"
}

value() {
	local answer
	answer=$(query "$@") && jq -er '.[0].value[1]' <<<"$answer"
}

start_servers() {
	read -r EXPORTER PROMETHEUS < <(python3 -c 'import socket
listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(listener.getsockname()[1] for listener in listeners))')
	export PROMETHEUS
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 500ms}
		scrape_configs: [{job_name: node, static_configs: [{targets: ["127.0.0.1:$EXPORTER"]}]}]
	EOF
	launch prometheus-node-exporter --web.listen-address="127.0.0.1:$EXPORTER" \
		--collector.disable-defaults --web.disable-exporter-metrics --collector.textfile \
		--collector.textfile.directory=text
	launch prometheus --web.listen-address="127.0.0.1:$PROMETHEUS" --config.file=prometheus.yml \
		--storage.tsdb.path=data
}

# Updates the counters, and waits until Prometheus has them. Eight series are few enough for
# functions to displace each other.
turn() {
	opar metrics --top 8 -o text/cpu.prom cpu
	opar metrics -o text/heap.prom heap
	touch -d "@$((++TURNS))" text/{cpu,heap}.prom
	until value "count(node_textfile_mtime_seconds == $TURNS) == 2" &>/dev/null; do
		((SECONDS < 240)) || return
		sleep 0.2
	done
}

# Usage: serve SERVICE PARSE RENDER STORE
serve() {
	opar record --store cpu --label "service=$1" --rotate 1s -F 1000 -- program/out/phases "${@:2}" 3>&-
}

setup_file() {
	need_profiling
	need_root
	cd "$BATS_FILE_TMPDIR" || return
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	mkdir text
	start_servers
	build_phases gcc program -static
	gcc -g -o hoard -x c - <<-'EOF'
		#include <stdlib.h>
		#include <unistd.h>
		void *keep(void) { return malloc(4 << 20); }
		int main(void) { for (int i = 0; i < 10; i++) free(keep()), keep(), usleep(1000); pause(); }
	EOF
	# At the default period, one such block in 3,000 is missed.
	launch "$OPAR" record --store heap --label service=hoard --heap=64K --off-cpu --rotate 2s -- ./hoard
	for service in web db; do
		serve $service 30 0 0
		opar export -f openmetrics --label service=$service -o text/$service.prom cpu
	done
	eventually has_recorded ';keep' --event heap-live heap
	turn

	# Two recorders at once, and then a restart in which another function is hot.
	serve db 0 0 600 &
	serve web 800 0 0
	wait $!
	turn
	serve web 0 200 0
	turn
	# A recorder that is killed.
	exec "$OPAR" record --store cpu --label service=db -F 1000 -- \
		sh -c 'program/out/phases 400 20 0; echo $$ >sleeper; exec sleep 300' 3>&- &
	eventually test -s sleeper
	eventually has_recorded ';render' --label service=db cpu
	turn
	kill -KILL $! "$(<sleeper)"
	turn
	# All that was counted expires, and the counts are lost.
	rm cpu/pieces/*/*.opar
	serve web 0 0 0
	serve db 0 0 0
	turn
	rm text/cpu.prom.state
	turn
	serve web 0 100 0
	turn
	serve web 0 400 0
	turn
	# A scrape that has timed out leaves no values for its moment.
	END=$(eventually value 'timestamp(up) and up == 1')
	export END
}

teardown_file() {
	xargs kill <"$BATS_FILE_TMPDIR/pids" || true
	wait
}

setup() {
	common_setup
}

# Usage: used METRIC{LABELS}. The seconds that rate() comes to over the whole run.
used() {
	value "sum(rate($1[5m])) * 300" "$END"
}

@test "rate() gives the cores that each service used, through restarts, a kill and lost state" {
	between "$(used 'opar_cpu_seconds_total{service="web"}')" 1.35 1.75
	between "$(used 'opar_cpu_seconds_total{service="db"}')" 0.9 1.2
	# In the two runs in which it enters the set, it may still count as [other].
	between "$(used 'opar_function_self_cpu_seconds_total{function="render"}')" 0.33 0.8
}

@test "at every step the functions rise by as much as the whole" {
	local labels='{store=~".*/cpu"}'
	for kind in self own; do
		between "$(value "max_over_time(abs(
			sum(irate(opar_function_${kind}_cpu_seconds_total${labels}[1s500ms])) -
			sum(irate(opar_cpu_seconds_total${labels}[1s500ms])))[5m:500ms])" "$END")" 0 0.01
	done
}

@test "the live heap is a level, however many pieces it lasts" {
	(($(opar info --pieces --json "$BATS_FILE_TMPDIR/heap" | jq '.pieces | length') > 2))
	for extreme in min max; do
		between "$(value "${extreme}_over_time(opar_live_bytes[5m]) / 2^20" "$END")" 39.9 41
	done
	between "$(used 'opar_wait_seconds_total{event="off-cpu"}')" 1 300
}

@test "two services' gauges lie side by side" {
	[[ $(value 'max_over_time(node_textfile_scrape_error[5m])') == 0 ]]
	[[ $(query opar_samples "$END" | jq -c 'map(.metric.service) | sort') == '["db","web"]' ]]
	run -1 grep -i 'error gathering' "$BATS_FILE_TMPDIR/log"
	for file in "$BATS_FILE_TMPDIR"/text/*.prom; do promtool check metrics <"$file"; done
}

@test "every query of the dashboard has an answer" {
	jq -r '.panels[].targets[].expr | gsub("[$](instance|unit)"; ".*") | gsub("[$]window"; "5m")
		| sub(" > 0$"; "")' "$DASHBOARD" >queries
	[[ -s queries ]]
	while read -r expression; do value "$expression" "$END"; done <queries
	jq -r '.templating.list[].query | capture("label_values[(](?<m>.*), (?<l>.*)[)]") |
		"count by (\(.l)) (\(.m))"' "$DASHBOARD" >queries
	[[ -s queries ]]
	while read -r expression; do value "$expression" "$END"; done <queries
}

@test "the timer and its service are valid, and the service's command writes counters" {
	need_command systemd-analyze
	cp "$ROOT/scripts/fleet/opar-metrics.timer" .
	sed "s|/usr/bin/opar |$OPAR |" "$ROOT/scripts/fleet/opar-metrics.service" >opar-metrics.service
	run -0 systemd-analyze verify ./opar-metrics.{service,timer}
	[[ $output != *opar-metrics* ]]
	ln -s "$BATS_FILE_TMPDIR/cpu" store
	OPAR_METRICS_FILE=opar.prom OPAR_OPTIONS=$(grep -oP 'OPAR_OPTIONS=\K[^"]*' opar-metrics.service) \
		sh -c "$(sed -n 's|/var/lib/opar/||; s/^ExecStart=//p' opar-metrics.service)"
	grep -q '^opar_cpu_seconds_total.*service="web"' opar.prom
}
