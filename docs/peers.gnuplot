# Draws peers.svg from peers.tsv, the output of scripts/compare-peers. Run it in this folder.
set terminal svg size 1200,300 font "sans,13" background "white"
set output "peers.svg"
set multiplot layout 1,4
set style fill solid
set boxwidth 0.6
set border 1
set xtics scale 0
unset ytics
unset key
set yrange [0:*]
set offsets 0, 0, graph 0.15, 0

array tools = ["demilog", "bbtools", "mash"]
array names = ["demilog", "BBTools", "Mash"]
array tasks = ["sketch", "dense", "search", "archive"]
array titles = ["Sketching, Mbp/s", "No threshold, million pairs/s", "Top 10, queries/s", "Top 10 of an archive, queries/s"]

do for [t = 1:4] {
  count = tasks[t] eq "archive" ? 2 : 3  # Mash cannot read the archive.
  set xrange [0.4:count + 0.6]
  array rates[count]
  do for [i = 1:count] {
    rates[i] = real(system(sprintf("grep ^%s_%s_ peers.tsv | cut -f 2", tasks[t], tools[i])))
  }
  set title titles[t]
  plot rates using 1:2:($1 == 1 ? 0x1f6fb2 : 0x999999):xtic(names[$1]) with boxes linecolor rgb variable, \
       rates using 1:2:(sprintf($2 < 1000 ? "%.3g" : "%.0f", $2)) with labels offset 0, 0.7
}
unset multiplot
