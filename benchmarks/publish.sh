#!/bin/sh
# Publishes built-in methods' rows on one official board, in a file for each method:
#   sh benchmarks/publish.sh DATASET ATTR scratch|base|votes|sweep METHODS [FLAGS of garbench]
# Open shoes come first: methods are tuned there, and the other boards on a base take over
# their options. It resumes where it stopped. The samples stay in submissions/, for `verify`.
set -eu
dataset=$1 attr=$2 kind=$3 methods=$4
shift 4
trial_count=12
root=$(dirname "$0")/..
official=$root/plugins/garbench_builtin/official
export GARBENCH_IMAGES=all # `verify` needs the samples of rows that copy their data, too

case $kind in
scratch) # No floor binds, so that tuning seeks what the board ranks by: an unflagged win_rate.
  board="" task="" aim="" tuning="--no-prune --floor fd=10000 --floor diversity=0"
  ;;
base) board=-latent-flow task="--base latent-flow" aim="--drift 2" tuning="--samples 1000" ;;
votes) board=-latent-flow-100-votes task="--base latent-flow --votes 100" aim="--drift 2" tuning="" ;;
sweep) # In a workspace of its own, since the export takes every run.
  export GARBENCH_WORKSPACE="submissions/$dataset/$attr-sweep"
  garbench sweep --methods "$methods" --dataset "$dataset" --attr "$attr" --seeds 11 "$@"
  exec garbench export --overwrite --images none "$root/reports/sweeps/$dataset-$attr.json"
  ;;
*)
  echo "The third argument is scratch, base, votes or sweep, not '$kind'." >&2
  exit 2
  ;;
esac
task="$task --dataset $dataset --attr $attr"

options_on_open_shoes() { # All but the strength, which --drift sets for each board.
  python -c 'import json, sys
row = json.load(open(sys.argv[1]))["results"][0]
for name, value in row["options"].items():
    if row["trials"] and name != row["strength"]:
        print("--set", row["method"] + "." + name + "=" + json.dumps(value).strip("\""))
' "$official/utzap/published/open$board-$1.json"
}

for method in $(echo "$methods" | tr , ' '); do
  options="" inherited=0
  case $kind/$dataset/$attr/$method in
  */base | */gan0 | */best-of-n | */gr) ;; # They ignore preferences, or have only a strength.
  scratch/utzap/open/garnet | scratch/utzap/open/fbgan | scratch/utzap/open/gan[12] | \
    base/utzap/open/* | votes/utzap/open/*)
    trials=$(garbench tune --methods "$method" $task $tuning --metrics win_rate \
      --trials $trial_count --format md "$@")
    echo "$trials" >"$root/reports/trials/$kind-$method.md"
    options=--tuned
    ;;
  scratch/*) ;;
  *) options=$(options_on_open_shoes "$method") inherited=$trial_count ;;
  esac
  file=submissions/$dataset/$attr$board-$method.json
  garbench submit "$file" --overwrite --methods "$method" $task $aim $options "$@"
  # Options given by --set record no trials, but those from open shoes had them.
  sed "s/\"trials\":0,/\"trials\":$inherited,/" "$file" >"$official/$dataset/published/${file##*/}"
done
