# The first process of a job's container. It runs each script that the helper names, and reports
# its status. No process in here can kill it, and `kill -1` ends all the others.
run=/holt/run

oom_kills() {
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        [ ! -r $file ] || while read -r key count; do
            [ "$key" != oom_kill ] || echo "$count"
        done <$file
    done
}

exec 2>/dev/null
until [ -e $run/start ]; do sleep 0.1 || sleep 1; done
while read -r launch; do
    at=$run/$launch
    {
        before=$(oom_kills)
        (read -r _ <"$at/stop"; kill -9 -1) >/dev/null &
        (exec <"$at/stdin" >"$at/stdout" 2>"$at/stderr"; . "$at/script")
        status=$?
        kill -9 -1
        printf '\n%s %s %s\n' $status "${before:-0}" "$(oom_kills)"
    } >"$at/status"
done <$run/start
exit 0
