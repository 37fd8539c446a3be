#!/bin/sh
# Usage: watchdog.sh DIRECTORY SIGNAL
# Leads the process group of one server. When standard input closes, which it does however the
# test process ends, stops the group and removes the directory.
directory=$1
signal=$2

trap '' HUP INT QUIT TERM
echo ready
read -r _

kill -s "$signal" 0
kill -s CONT 0

# PostgreSQL removes this file last, after its backends and its shared memory.
tries=100
while [ -e "$directory/data/postmaster.pid" ] && [ "$tries" -gt 0 ]; do
    sleep 0.05
    tries=$((tries - 1))
done

rm -rf "$directory" || { sleep 1 && rm -rf "$directory"; }
kill -s KILL 0
