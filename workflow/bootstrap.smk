"""Infer each shard of one alignment's bootstrap replicates, and then the ML tree with their supports."""

if COMMAND != "tree" or len(ALIGNMENTS) > 1:
    raise WorkflowError(
        f"The config key bootstraps needs the command tree and one alignment, not {COMMAND} and {len(ALIGNMENTS)}. "
        'For many genes, give options="--support bootstrap --bootstraps N".'
    )
if not split_options(OPTIONS, "--model -m")[0].model:
    raise WorkflowError(
        'The config key bootstraps needs a model, as in options="-m LG+G4". aminofit tree without -m chooses one.'
    )
if "--bootstraps" in OPTIONS:
    raise WorkflowError("The config keys bootstraps and options both give the replicate count. Remove --bootstraps.")

ML_OPTIONS, COMMON_COMMAND = split_options(ANALYSIS_COMMAND + OUTGROUP_ARGUMENTS, "--search", "--support", "--replicates")
SUPPORT_METHODS = ",".join(ML_OPTIONS.support or ["sh-alrt,ufboot"]).split(",")
ML_COMMAND = (
    COMMON_COMMAND
    + repeat_flag("--search", ML_OPTIONS.search)
    + repeat_flag("--replicates", ML_OPTIONS.replicates)
    + ["--support", ",".join([method for method in SUPPORT_METHODS if method not in ("none", "bootstrap")] + ["bootstrap"])]
)
# A replicate's tree depends on its number and the seed, and not on the ML tree.
REPLICATE_COMMAND = (
    COMMON_COMMAND + ([] if "--fixed-topology" in OPTIONS else ["--search", "quick"]) + ["--support", "bootstrap"]
)
SHARDS = {
    f"{index:05}": ["--first-bootstrap", str(start + 1), "--bootstraps", str(min(SHARD_SIZE, BOOTSTRAP_COUNT - start))]
    for index, start in enumerate(range(0, BOOTSTRAP_COUNT, SHARD_SIZE))
}


localrules:
    collect_replicates,


rule infer_tree:
    input:
        alignment=ALIGNMENTS,
        replicates=f"{OUTPUT_DIRECTORY}/bootstrap.nwk",
        auxiliary=AUXILIARY_FILES,
    output:
        f"{OUTPUT_DIRECTORY}/merged/result.json",
    params:
        command=lambda wildcards: ML_COMMAND + ["--out", f"{OUTPUT_DIRECTORY}/merged"],
    threads: THREAD_COUNT
    shell:
        "{params.command:q} {input.alignment:q} --bootstrap-trees {input.replicates:q} --threads {threads}"


rule collect_replicates:
    input:
        [f"{OUTPUT_DIRECTORY}/replicates/{shard}/result.json" for shard in SHARDS],
    output:
        f"{OUTPUT_DIRECTORY}/bootstrap.nwk",
    run:
        paths = [path for result in input for path in Path(result).parent.glob("trees/*.boottrees")]
        Path(output[0]).write_bytes(b"".join(path.read_bytes() for path in paths))


# An interrupted job resumes from its --out directory.
rule infer_replicates:
    input:
        alignment=ALIGNMENTS,
        auxiliary=AUXILIARY_FILES,
    output:
        f"{OUTPUT_DIRECTORY}/replicates/{{shard}}/result.json",
    params:
        command=lambda wildcards: REPLICATE_COMMAND + SHARDS[wildcards.shard],
        out=lambda wildcards, output: str(Path(output[0]).parent),
    threads: THREAD_COUNT
    shell:
        "{params.command:q} {input.alignment:q} --out {params.out:q} --threads {threads} > /dev/null"
