# Draws estimates.svg from estimates.tsv, the output of scripts/compare-estimates. Run it in this folder.
set terminal svg size 760,380 font "sans,13" background "white"
set output "estimates.svg"
set datafile separator "\t"
set datafile missing "NA"
set key autotitle columnhead bottom center
set border 3
set tics nomirror
set xlabel "Exact k-mer ANI, %"
set ylabel "Estimate less that, in points"
set xrange [*:100.3]
set xzeroaxis
gap(name) = 100 * (column(name) - column("exact"))
plot "estimates.tsv" using (100 * column("exact")):(gap("mash")) title "Mash 2.3" pointtype 6 linecolor "#999999", \
     "" using (100 * column("exact")):(gap("fastani")) title "FastANI 1.33" pointtype 9 linecolor "#d9822b", \
     "" using (100 * column("exact")):(gap("ani")):(gap("ani_low")):(gap("ani_high")) with yerrorbars \
        title "demilog, with its interval" pointtype 7 pointsize 0.5 linecolor "#1f6fb2"
