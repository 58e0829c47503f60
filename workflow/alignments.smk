"""Analyse each shard of the alignments, and merge the results."""

SHARDS = {
    f"{start // SHARD_SIZE:05}": ALIGNMENTS[start : start + SHARD_SIZE]
    for start in range(0, len(ALIGNMENTS), SHARD_SIZE)
}


localrules:
    list_shard,


rule merge:
    input:
        results=[f"{OUTPUT_DIRECTORY}/shards/{shard}/result.json" for shard in SHARDS],
        groups=[str(path) for path in GROUP_PATHS],
    output:
        f"{OUTPUT_DIRECTORY}/merged/result.json",
    params:
        command=lambda wildcards: (
            AMINOFIT
            + ["report", "--out", f"{OUTPUT_DIRECTORY}/merged"]
            + repeat_flag("--groups", GROUP_PATHS)
            + OUTGROUP_ARGUMENTS
        ),
    shell:
        "{params.command:q} {input.results:q}"


rule list_shard:
    output:
        f"{OUTPUT_DIRECTORY}/shards/{{shard}}.txt",
    params:
        paths=lambda wildcards: SHARDS[wildcards.shard],
    run:
        Path(output[0]).write_text("\n".join(params.paths) + "\n", encoding="utf-8")


# An interrupted job resumes from its --out directory. Exit status 1 with a result.json means that some
# datasets failed: the merged result lists them, and the workflow continues.
rule analyse_shard:
    input:
        list=f"{OUTPUT_DIRECTORY}/shards/{{shard}}.txt",
        alignments=lambda wildcards: SHARDS[wildcards.shard],
        auxiliary=AUXILIARY_FILES,
    output:
        f"{OUTPUT_DIRECTORY}/shards/{{shard}}/result.json",
    params:
        # A function, because Snakemake would read the braces of a model such as LG+G4{1} as a wildcard.
        command=lambda wildcards: ANALYSIS_COMMAND,
        out=lambda wildcards, output: str(Path(output[0]).parent),
    threads: THREAD_COUNT
    shell:
        "{params.command:q} --list {input.list:q} --out {params.out:q} --threads {threads} > /dev/null"
        " || {{ [ $? -eq 1 ] && [ -s {output:q} ]; }}"
