mod against_bash;
mod command_rules;
mod commands;
mod fixture;
mod limits;
mod modes;
mod rules;
mod secrets;
