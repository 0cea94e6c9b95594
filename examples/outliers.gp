set terminal pngcairo size 1000,440 font "sans,11" noenhanced
set output "outliers.png"
set border 3
set tics nomirror
set xlabel "x"
set ylabel "y"
set key top left Left reverse
set multiplot layout 1,2
set title "A fifth of the rows are outliers"
plot [0:15][-1:16] \
     "outliers.dat" index 0 using 1:($3 > 0 ? $2 : NaN) with points pt 7 ps 0.5 lc "#707070" notitle, \
     "" index 0 using 1:($3 == 0 ? $2 : NaN) with points pt 2 ps 0.7 lc "#d55e00" title "rejected by Robust", \
     "" index 1 using 1:2 with lines lw 2 dt 2 lc "#e69f00" title "Ols", \
     "" index 1 using 1:3 with lines lw 2.5 lc "#0072b2" title "Robust"
set title "Without them: quantiles follow the spread"
plot [0:10][-1:16] \
     "outliers.dat" index 1 using 1:4:6 with filledcurves lc "#d6e6f4" title "Quantile 0.1 to 0.9", \
     "" index 0 using 4:5 with points pt 7 ps 0.5 lc "#707070" notitle, \
     "" index 1 using 1:5 with lines lw 2.5 lc "#0072b2" title "Quantile 0.5"
unset multiplot
