#!/usr/bin/env bash
# Stores a small model of each kind, and a checkpoint, in today's formats. Run it once for each new
# format version; the fixtures of a released version are never made again.
#
#     scripts/format_fixture.sh tests/fixtures/v2
set -euo pipefail
mkdir "$1"
cd "$1"

config() { # log, kind of state, position, second half, actuation
    printf '[data]\ntrain = ["%s.csv"]\nrun = "run"\n\n[[state]]\nkind = "%s"\nposition = [%s]\n%s\n\n[ports]\nactuation = [%s]\n' "$@"
}

store() { # name, log, settings of [model]
    local name=$1 log=$2
    shift 2
    cotangent -q fit "$log.toml" -o "$name" --set train.steps=100 --set train.refine_steps=3 \
        "${@/#/--set=model.}" >/dev/null
    cotangent -q predict "$name" "$log.csv" -o "$name/predicted.csv" --horizon 3 --stride 50
    rm "$name/report.html" "$name/metrics.csv"
}

cotangent -q simulate pendulum -o pendulum.csv --runs 2 --seconds 1.5
cotangent -q simulate quartic -o quartic.csv --runs 2 --seconds 2
config pendulum revolute '"theta"' 'velocity = ["omega"]' '"tau"' >pendulum.toml
config quartic prismatic '"q1", "q2"' 'momentum = ["p1", "p2"]' '' >quartic.toml

store calisym pendulum kind=calisym layer=grb layers=2 width=3
store sympnet quartic kind=sympnet layers=2 width=3
store hnn pendulum kind=hnn layers=1 width=3
store smm pendulum kind=smm
store prior pendulum kind=smm 'chain.lengths=[1.0]'
store mlp pendulum kind=mlp layers=1 width=3
store gru pendulum kind=gru width=3
store linear pendulum kind=linear
store ensemble pendulum kind=mlp layers=1 width=3 members=2
store actuator pendulum kind=mlp layers=1 width=3 hidden=1 actuator.delay.start=0.03 \
    actuator.lag.start=0.02 actuator.slew=200 sensor.velocity_delay.start=0.01
store friction pendulum kind=smm friction.sticks=true friction.stribeck=fit friction.load=fit \
    friction.asymmetry=fit friction.hysteresis.start=0.1

cotangent -q simulate hopper -o hopper.csv --runs 1 --seconds 0.8
cotangent -q init hopper.csv --urdf ../../../data/hopper.urdf -o hopper.toml
store legged hopper search=false contact.links='["foot"]'

{
    cat pendulum.toml
    printf '\n[model]\nkind = "mlp"\nlayers = 1\nwidth = 3\n\n[train]\nsteps = 20000\n'
} >unfinished.toml
cotangent -q fit unfinished.toml -o unfinished &
until [ -e unfinished/checkpoint.json ]; do sleep 0.01; done
sleep 0.2
kill -TERM $!
wait $! || mv unfinished/checkpoint.json .
rm -r unfinished
find . -name .cotangent-outputs -delete
