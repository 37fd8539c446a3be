create table evenkeel._migration (
    version int primary key,
    -- The oldest schema version whose programs still work on this one.
    compatible_from int not null,
    applied_at timestamptz not null default now()
);

insert into evenkeel._migration (version, compatible_from) values (1, 1);
