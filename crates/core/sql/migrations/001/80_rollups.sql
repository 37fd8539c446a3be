-- What workers counted in each minute, for charts. A minute in which nothing happened has no row.
create table evenkeel._rollup (
    queue text collate "C" not null,
    minute timestamptz not null,
    started bigint not null,
    succeeded bigint not null,
    failed bigint not null,
    waited_seconds float8 not null,
    longest_wait_seconds float8 not null,
    primary key (queue, minute)
);
create index _rollup_by_age on evenkeel._rollup (minute);
