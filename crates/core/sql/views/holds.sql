create or replace view evenkeel.holds as
select h.group_key, h.name, h.since from evenkeel._hold h;
