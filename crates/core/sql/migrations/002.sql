-- Version 2. Programs that were built for version 1 do not work on it.


-- The version =========================================================================================================

insert into evenkeel._migration (version, compatible_from) values (2, 2);
