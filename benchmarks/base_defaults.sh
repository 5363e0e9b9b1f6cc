#!/bin/sh
# Chooses the methods' options on the base: six trials each, scored by the validator. The best
# is the highest win_rate with an fd of at most 285, which is 0.7 of the best from scratch.
set -eu
task="--dataset utzap --attr open --base latent-flow --samples 1000 --metrics win_rate,fd"
task="$task --trials 6 --no-prune --floor fd=285 --floor diversity=0 $*"
garbench tune $task --search beta,rounds,good \
  --methods rwr,raft,kto,flow-grpo,nft,adjoint-matching,fk-steering,critic-tilt
garbench tune $task --methods flow-dpo --search beta,tuning_rate
garbench tune $task --methods draft --search penalty
garbench tune $task --methods best-of-n --search n
garbench tune $task --methods garnet --search rate,generator_step
garbench tune $task --methods gan1,gan2,fbgan,garnet-mix,reward-weighted \
  --search rate,fraction,d,beta
garbench tune $task --methods gan0,gan-rk,gr,dicgan --search rate,weight
