# yaml-language-server: $schema=../schemas/study.schema.json
title: CP after evolving
data:
  path: data/cp.csv
  credit: The 20 points of Hung-yi Lee's regression lecture, collected by OpenIntro
task: regression
target: cp_new
features: [cp]
split: {column: set, test: [test]}
models:
  polynomial: {kind: linear, degree: [1, 2, 3, 4, 5]}
