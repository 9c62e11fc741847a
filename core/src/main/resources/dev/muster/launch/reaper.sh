#!/bin/sh
# Reads "watch PID" and "release PID" until its input ends; then ends those processes, with all that
# they started, and removes the directory $1.
trap '' HUP INT QUIT TERM

# A target is a process or, with a minus sign, a process group.
targets=

forget_the_dead() {
  living=
  for target in $targets; do
    if kill -s 0 -- "$target"; then living="$living $target"; fi
  done
  targets=$living
}

# Finds those that have left their rank's group, too.
descendants() {
  for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do
    echo "$child"
    descendants "$child"
  done
}

is_in_a_target_group() {
  read -r stat <"/proc/$1/stat" || return 1
  # What follows the name is the state, the parent and the group.
  group=${stat##*) }
  group=${group#* * }
  case "$targets " in *" -${group%% *} "*) return 0 ;; *) return 1 ;; esac
}

# No process gets the signal twice: many take a second SIGTERM as the order to skip their clean-up.
signal() {
  for target in $targets; do
    if [ "$target" -gt 0 ]; then targets="$targets $(descendants "$target")"; fi
  done
  for target in $targets; do
    is_in_a_target_group "$target" || kill -s "$1" -- "$target"
  done
}

forget() {
  targets=$(echo "$targets " | sed "s/ $1 / /; s/ $//")
}

while read -r event pid; do
  case $event in
    watch) targets="$targets $pid -$pid" ;;
    release)
      forget "$pid"
      kill -s 0 -- "-$pid" || forget "-$pid"
      ;;
  esac
done

signal TERM
tries=150
while forget_the_dead; [ -n "$targets" ] && [ "$tries" -gt 0 ]; do
  sleep 0.02
  tries=$((tries - 1))
done
signal KILL
rm -rf -- "$1"
