#!/bin/sh
# Makes the built-in methods' published rows on one official board, on its base, or swept there:
#   sh benchmarks/publish.sh DATASET ATTR scratch|base|gans|others|votes|sweep [FLAGS of submit or sweep]
# It resumes where it stopped. The samples stay in submissions/, for `garbench verify`.
set -eu
dataset=$1 attr=$2 start=$3
shift 3
export GARBENCH_IMAGES=all # `verify` needs the samples of rows that copy their data, too

publish() {
  file=submissions/$dataset/$attr-$1.json methods=$2
  shift 2
  garbench submit "$file" --overwrite --methods "$methods" --dataset "$dataset" --attr "$attr" "$@"
  cp "$file" "$(dirname "$0")/../plugins/garbench_builtin/official/$dataset/published/"
}

case $start/$dataset/$attr in
base/*)
  methods=base,best-of-n,flow-dpo,garnet,rwr,raft,kto,flow-grpo,nft,draft,adjoint-matching
  publish latent-flow-builtin $methods,fk-steering,critic-tilt --base latent-flow "$@"
  # The two methods whose best trial in reports/trials.md is not their defaults.
  publish latent-flow-tuned raft,kto --base latent-flow --set raft.rounds=2 --set kto.good=0.73 "$@"
  ;;
gans/*) # On the base too, each at its best trial.
  publish latent-flow-gans gan1,gan2,fbgan,garnet-mix,reward-weighted --base latent-flow \
    --set gan1.rate=0.0022 --set gan2.rate=0.00086 --set gan2.fraction=0.037 \
    --set garnet-mix.rate=0.0031 --set garnet-mix.d=3.6 \
    --set reward-weighted.rate=0.0017 --set reward-weighted.beta=2.9 "$@"
  ;;
others/*) # Likewise.
  publish latent-flow-others gan0,gan-rk,gr,dicgan --base latent-flow \
    --set gan0.rate=0.00023 --set gan-rk.rate=0.0013 --set gan-rk.weight=0.2 \
    --set gr.rate=0.000014 --set dicgan.rate=0.0013 --set dicgan.weight=0.45 "$@"
  ;;
votes/*) # Tuned once, on open shoes. best-of-n has no option here but its strength.
  methods=gp-tilt,rwr,flow-dpo,garnet few="--base latent-flow --votes 100"
  garbench tune --methods $methods $few --dataset "$dataset" --attr open --metrics win_rate \
    --trials 12 --format md
  publish latent-flow-100-votes-tuned $methods $few --tuned --drift 2 "$@"
  publish latent-flow-100-votes-builtin base,best-of-n $few --drift 2 "$@"
  ;;
sweep/*) # In a workspace of its own, since the export takes every run.
  export GARBENCH_WORKSPACE="submissions/$dataset/$attr-sweep"
  methods=draft,adjoint-matching,flow-grpo,rwr,garnet,flow-dpo,critic-tilt
  garbench sweep --methods $methods --dataset "$dataset" --attr "$attr" --seeds 11 "$@"
  garbench export --overwrite "$(dirname "$0")/../reports/sweeps/$dataset-$attr.json"
  ;;
scratch/utzap/open) # Every method that needs no base.
  publish builtin gan1,garnet-mix,reward-weighted,gan0,gan-rk,gr "$@"
  publish rivals best-of-n,dicgan,elastic-infogan,oversample,classical-augmentation "$@"
  publish flow-dpo flow-dpo "$@"
  publish garnet-fbgan-gan2 garnet,fbgan,gan2 "$@"
  ;;
scratch/utzap/*)
  publish builtin gan1,gan2,fbgan,garnet,garnet-mix,reward-weighted "$@"
  ;;
scratch/*) # With the rest of the paper's Table 2.
  publish builtin gan1,gan2,fbgan,garnet,garnet-mix,reward-weighted,gan0,gan-rk,gr "$@"
  ;;
*)
  echo "The third argument is scratch, base, gans, others, votes or sweep, not '$start'." >&2
  exit 2
  ;;
esac
