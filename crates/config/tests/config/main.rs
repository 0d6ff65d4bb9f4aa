mod fixture;
mod keys;
mod layers;
mod stored;
mod trust;
